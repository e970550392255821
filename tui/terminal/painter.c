#include "tui/terminal/painter.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <sys/mman.h>
#include <term.h>
#include <unistd.h>
#include <wchar.h>

#undef columns /* term.h makes a macro of each capability's name. */

#include "core/base/mem.h"
#include "tui/draw/ascii.h"

enum { STYLE_LIMIT = STYLE_SELECTED * 2, PAIRS_MAX = 2 * STYLE_ROLE_COUNT + 1 };

struct brush {
    bool ready;
    short pair;
    attr_t attributes;
};

struct painter {
    FILE *spool; /* What ncurses takes for the terminal. */
    SCREEN *screen;
    bool unicode;
    int palette_size;
    const struct theme *theme;
    struct brush brushes[STYLE_LIMIT];
    struct look pairs[PAIRS_MAX];
    short pair_count;
    struct canvas painted; /* Empty when the screen is not known. */
};

static FILE *open_spool(void)
{
#ifdef MFD_CLOEXEC /* In memory where that is possible, so that a full disk does no harm. */
    int memory = memfd_create("screen", MFD_CLOEXEC);
    if (memory >= 0)
        return fdopen(memory, "w+");
#endif
    FILE *file = tmpfile();
    if (file)
        fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
    return file;
}

static void drain_spool(FILE *spool, struct strbuf *out)
{
    char bytes[16384];
    int descriptor = fileno(spool);
    fflush(spool);
    off_t end = lseek(descriptor, 0, SEEK_CUR);
    for (off_t at = 0; out && at < end;) {
        size_t wanted = end - at < (off_t)sizeof bytes ? (size_t)(end - at) : sizeof bytes;
        ssize_t got = pread(descriptor, bytes, wanted, at);
        if (got <= 0)
            break;
        strbuf_add(out, bytes, (size_t)got);
        at += got;
    }
    lseek(descriptor, 0, SEEK_SET);
}

/* ssh often brings along the name of a UTF-8 locale that this machine does not have. */
static bool adopt_locale(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    const char *name = "";
    for (size_t i = 0; i < COUNT_OF(variables) && !*name; i++) {
        const char *value = getenv(variables[i]);
        name = value ? value : "";
    }
    if (!setlocale(LC_CTYPE, "") && (strcasestr(name, "UTF-8") || strcasestr(name, "UTF8")))
        setlocale(LC_CTYPE, "C.UTF-8");
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

static int start_palette(void)
{
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR)
        return 0;
    use_default_colors();
    if (COLORS > 256) /* Direct colour: only the first eight numbers name a palette's colours. */
        return 8;
    return COLORS == 256 ? 256 : COLORS >= 16 ? 16 : COLORS >= 8 ? 8 : 0;
}

/* The terminfo entry to draw by, or NULL if the terminal cannot move its cursor. A name that this
 * machine does not know is that of a newer terminal, and those all emulate xterm. */
static const char *terminal_type(FILE *spool)
{
    const char *type = getenv("TERM");
    int outcome;
    if (!type || !*type)
        return NULL;
    if (setupterm(type, fileno(spool), &outcome) != OK)
        return outcome == 0 ? "xterm-256color" : NULL;
    bool can_move = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can_move ? type : NULL;
}

struct painter *painter_new(struct error *error)
{
    struct painter *painter = mem_alloc(1, sizeof *painter);
    painter->unicode = adopt_locale();
    painter->spool = open_spool();
    if (!painter->spool) {
        error_write(error, "cannot make a buffer for the screen: %s", strerror(errno));
        painter_free(painter);
        return NULL;
    }
    const char *type = terminal_type(painter->spool);
    if (type)
        painter->screen = newterm(type, painter->spool, painter->spool);
    if (!painter->screen) {
        const char *term = getenv("TERM");
        error_write(error,
                    "cannot draw on a terminal of type \"%s\": set TERM, as in "
                    "TERM=xterm-256color, or use `coldwatch status --follow`",
                    term ? term : "");
        painter_free(painter);
        return NULL;
    }
    painter->palette_size = start_palette();
    typeahead(-1);
    leaveok(stdscr, TRUE);
    idlok(stdscr, TRUE);
    doupdate();
    drain_spool(painter->spool, NULL);
    return painter;
}

void painter_free(struct painter *painter)
{
    if (!painter)
        return;
    if (painter->screen) {
        endwin();
        delscreen(painter->screen);
    }
    if (painter->spool)
        fclose(painter->spool);
    canvas_free(&painter->painted);
    free(painter);
}

bool painter_is_unicode(const struct painter *painter)
{
    return painter->unicode;
}

static void add_capability(struct strbuf *out, const char *name)
{
    const char *text = tigetstr(name);
    for (; text && *text; text++) {
        const char *padding_end = text[0] == '$' && text[1] == '<' ? strchr(text, '>') : NULL;
        if (padding_end)
            text = padding_end;
        else
            strbuf_putc(out, *text);
    }
}

void painter_enter(struct strbuf *out)
{
    add_capability(out, "smcup");
    add_capability(out, "civis");
}

void painter_leave(struct strbuf *out)
{
    add_capability(out, "sgr0");
    add_capability(out, "clear");
    add_capability(out, "cnorm");
    add_capability(out, "rmcup");
}

void painter_forget(struct painter *painter)
{
    canvas_free(&painter->painted);
}

static short pair_for(struct painter *painter, struct look look)
{
    if (look.foreground == COLOUR_DEFAULT && look.background == COLOUR_DEFAULT)
        return 0;
    for (short pair = 1; pair <= painter->pair_count; pair++)
        if (painter->pairs[pair].foreground == look.foreground &&
            painter->pairs[pair].background == look.background)
            return pair;
    if (painter->pair_count + 1 >= int_min(COLOR_PAIRS, PAIRS_MAX))
        return 0;
    short pair = ++painter->pair_count;
    painter->pairs[pair] = look;
    init_pair(pair, (short)look.foreground, (short)look.background);
    return pair;
}

static const struct brush *brush_for(struct painter *painter, unsigned style)
{
    struct brush *brush = &painter->brushes[style % STYLE_LIMIT];
    if (!brush->ready) {
        struct look look = theme_look(painter->theme, style, painter->palette_size);
        attr_t weight = look.bold ? A_BOLD : look.dim ? A_DIM : A_NORMAL;
        brush->attributes =
            weight | (look.underline ? A_UNDERLINE : 0) | (look.reverse ? A_REVERSE : 0);
        brush->pair = pair_for(painter, look);
        brush->ready = true;
    }
    return brush;
}

static void add_text(const struct brush *brush, const wchar_t *text)
{
    cchar_t character;
    setcchar(&character, text, brush->attributes, brush->pair, NULL);
    add_wch(&character);
}

/* A character on whose width the C library disagrees with us would shift the rest of its row. */
static void paint_cell(struct painter *painter, const struct cell *cell, int columns)
{
    const struct brush *brush = brush_for(painter, cell->style);
    wchar_t text[CELL_MARKS + 2] = {(wchar_t)cell->code};
    if (painter->unicode && wcwidth(text[0]) == columns) {
        for (size_t i = 0; i < CELL_MARKS && cell->marks[i] && !wcwidth(cell->marks[i]); i++)
            text[i + 1] = (wchar_t)cell->marks[i];
        add_text(brush, text);
        return;
    }
    text[0] = (wchar_t)(unsigned char)ascii_for(cell->code);
    for (int i = 0; i < columns; i++)
        add_text(brush, text);
}

static void start_afresh(struct painter *painter, const struct canvas *canvas,
                         const struct theme *theme)
{
    if (theme != painter->theme) {
        painter->theme = theme;
        painter->pair_count = 0;
        memset(painter->brushes, 0, sizeof painter->brushes);
    }
    resize_term(canvas->height, canvas->width);
    erase();
    clearok(curscr, TRUE);
    canvas_reset(&painter->painted, canvas->width, canvas->height);
}

void painter_paint(struct painter *painter, const struct canvas *canvas, const struct theme *theme,
                   struct strbuf *out)
{
    bool afresh = theme != painter->theme || canvas->width != painter->painted.width ||
                  canvas->height != painter->painted.height;
    if (afresh)
        start_afresh(painter, canvas, theme);
    size_t row_bytes = (size_t)canvas->width * sizeof *canvas->cells;
    for (int y = 0; y < canvas->height; y++) {
        const struct cell *row = &canvas->cells[y * canvas->width];
        struct cell *painted = &painter->painted.cells[y * canvas->width];
        if (!afresh && memcmp(row, painted, row_bytes) == 0)
            continue;
        for (int x = 0; x < canvas->width; x++) {
            if (!row[x].code || (!afresh && memcmp(&row[x], &painted[x], sizeof *row) == 0))
                continue;
            move(y, x);
            paint_cell(painter, &row[x], x + 1 < canvas->width && !row[x + 1].code ? 2 : 1);
        }
        memcpy(painted, row, row_bytes);
    }
    refresh();
    drain_spool(painter->spool, out);
}
