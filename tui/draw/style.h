/* What a piece of the screen means. The theme says how that looks. */
#ifndef CW_DRAW_STYLE_H
#define CW_DRAW_STYLE_H

enum { STYLE_SERIES_COUNT = 8 };

enum style_role {
    STYLE_TEXT,
    STYLE_MUTED,
    STYLE_BORDER,
    STYLE_ACCENT,
    STYLE_SELECTION,
    STYLE_MATCH,
    STYLE_GAUGE,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_UNKNOWN, /* From here, one for each enum state but queued, in its order. */
    STYLE_STOPPED,
    STYLE_RUNNING,
    STYLE_STARTING,
    STYLE_WAITING,
    STYLE_STUCK,
    STYLE_READY,
    STYLE_UNHEALTHY,
    STYLE_FAILED,
    STYLE_STOPPING,
    STYLE_SERIES, /* The first of the colours that tell hosts, services or phases apart. */
    STYLE_ROLE_COUNT = STYLE_SERIES + STYLE_SERIES_COUNT,
};

/* A style is an unsigned: one role, with any of these. */
#define STYLE_ROLE_MASK 0xffU
#define STYLE_BOLD 0x100U
#define STYLE_INVERSE 0x200U
#define STYLE_SELECTED 0x400U /* Laid over with STYLE_SELECTION. */
#define STYLE_TITLE (STYLE_TEXT | STYLE_BOLD)

static inline unsigned style_series(unsigned long index)
{
    return STYLE_SERIES + (unsigned)(index % STYLE_SERIES_COUNT);
}
#endif
