/* Themes: those built in, and the user's. docs/themes.md describes the files. */
#ifndef CW_DRAW_THEME_H
#define CW_DRAW_THEME_H
#include <stddef.h>

#include "core/base/error.h"
#include "tui/draw/colour.h"
#include "tui/draw/style.h"

struct look {
    int foreground, background;
    bool bold, dim, underline, reverse;
};

struct theme {
    char name[64];
    struct look looks[STYLE_ROLE_COUNT];
};

struct themes {
    struct theme *items; /* "default" is the first. */
    size_t count;
};

extern const char *const style_role_names[STYLE_ROLE_COUNT];

/* user_folder may be NULL or missing. A bad file in it fails the load, with its place. */
bool themes_load(struct themes *themes, const char *user_folder, struct error *error);

/* Adds a theme from a file's bytes, or replaces the one of the same name. */
bool themes_add(struct themes *themes, const char *path, const char *bytes, size_t length,
                struct error *error);
void themes_clear(struct themes *themes);

/* NULL, with the names that there are in the error, if there is no such theme. */
const struct theme *themes_find(const struct themes *themes, const char *name, struct error *error);

/* How a style looks with a palette of 256, 16, 8 or no colours. */
struct look theme_look(const struct theme *theme, unsigned style, int palette_size);
#endif
