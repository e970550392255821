#include "tui/draw/theme.h"

#include <stdio.h>
#include <string.h>

#include "core/base/embedded.h"
#include "core/base/files.h"
#include "core/base/jsonfile.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { THEME_VERSION = 1 };

const char *const style_role_names[STYLE_ROLE_COUNT] = {
    "text",    "muted",   "border",  "accent",    "selection", "match",    "gauge",
    "good",    "warning", "bad",     "unknown",   "stopped",   "running",  "starting",
    "waiting", "stuck",   "ready",   "unhealthy", "failed",    "stopping", "series1",
    "series2", "series3", "series4", "series5",   "series6",   "series7",  "series8",
};

static const struct look plain = {.foreground = COLOUR_DEFAULT, .background = COLOUR_DEFAULT};

static bool read_colour(const struct jsonfile *file, const cJSON *item, int *colour,
                        struct error *error)
{
    if (!item)
        return true;
    if (cJSON_IsNumber(item) && item->valuedouble == item->valueint && item->valueint >= 0 &&
        item->valueint <= 255) {
        *colour = item->valueint;
        return true;
    }
    if (cJSON_IsString(item) && colour_parse(item->valuestring, colour))
        return true;
    return jsonfile_fail(file, item, error,
                         "\"%s\" is no colour: give \"#rrggbb\", a number from 0 to 255, "
                         "\"default\", or a name such as \"red\" or \"bright-red\"",
                         cJSON_IsString(item) ? item->valuestring : item->string);
}

static bool read_flag(const struct jsonfile *file, const cJSON *item, bool *flag,
                      struct error *error)
{
    if (item && !cJSON_IsBool(item))
        return jsonfile_fail(file, item, error, "\"%s\" must be true or false", item->string);
    *flag = cJSON_IsTrue(item);
    return true;
}

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static bool read_look(const struct jsonfile *file, const cJSON *item, struct look *look,
                      struct error *error)
{
    static const char *const keys[] = {"fg", "bg", "bold", "dim", "underline", "reverse"};
    *look = plain;
    if (!cJSON_IsObject(item))
        return read_colour(file, item, &look->foreground, error);
    return jsonfile_check_keys(file, item, "a style", keys, COUNT_OF(keys), error) &&
           read_colour(file, member(item, "fg"), &look->foreground, error) &&
           read_colour(file, member(item, "bg"), &look->background, error) &&
           read_flag(file, member(item, "bold"), &look->bold, error) &&
           read_flag(file, member(item, "dim"), &look->dim, error) &&
           read_flag(file, member(item, "underline"), &look->underline, error) &&
           read_flag(file, member(item, "reverse"), &look->reverse, error);
}

static bool read_base(const struct themes *themes, const struct jsonfile *file, struct theme *theme,
                      struct error *error)
{
    const cJSON *extends = member(jsonfile_root(file), "extends");
    if (!extends) {
        for (size_t role = 0; role < STYLE_ROLE_COUNT; role++)
            theme->looks[role] = themes->count ? themes->items[0].looks[role] : plain;
        return true;
    }
    if (!cJSON_IsString(extends))
        return jsonfile_fail(file, extends, error, "\"extends\" must be the name of a theme");
    struct error missing;
    const struct theme *base = themes_find(themes, extends->valuestring, &missing);
    if (!base)
        return jsonfile_fail(file, extends, error, "%s", missing.text);
    *theme = *base;
    return true;
}

static bool read_theme(const struct themes *themes, const struct jsonfile *file,
                       struct theme *theme, struct error *error)
{
    static const char *const keys[] = {"version", "description", "extends", "styles"};
    const cJSON *root = jsonfile_root(file);
    if (!jsonfile_check_keys(file, root, "a theme", keys, COUNT_OF(keys), error))
        return false;
    const cJSON *version = member(root, "version");
    if (version && cJSON_GetNumberValue(version) != THEME_VERSION)
        return jsonfile_fail(file, version, error, "this coldwatch reads themes of \"version\": %d",
                             THEME_VERSION);
    const cJSON *styles = member(root, "styles");
    if (!read_base(themes, file, theme, error) ||
        (styles && !jsonfile_check_keys(file, styles, "\"styles\"", style_role_names,
                                        STYLE_ROLE_COUNT, error)))
        return false;
    for (size_t role = 0; role < STYLE_ROLE_COUNT; role++) {
        const cJSON *item = member(styles, style_role_names[role]);
        if (item && !read_look(file, item, &theme->looks[role], error))
            return false;
    }
    return true;
}

bool themes_add(struct themes *themes, const char *path, const char *bytes, size_t length,
                struct error *error)
{
    struct jsonfile *file = jsonfile_parse(path, bytes, length, error);
    struct theme theme;
    bool good = file && read_theme(themes, file, &theme, error);
    jsonfile_free(file);
    if (!good)
        return false;
    const char *slash = strrchr(path, '/');
    text_copy(theme.name, sizeof theme.name, slash ? slash + 1 : path);
    if (text_ends_with(theme.name, ".json"))
        theme.name[strlen(theme.name) - strlen(".json")] = '\0';
    size_t index = 0;
    while (index < themes->count && !text_equal(themes->items[index].name, theme.name))
        index++;
    *(index < themes->count ? &themes->items[index] : ARRAY_PUSH(themes->items, themes->count)) =
        theme;
    return true;
}

static bool add_user_themes(struct themes *themes, const char *folder, struct error *error)
{
    size_t count = 0;
    char **paths = files_list(folder, ".json", &count);
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        struct strbuf bytes = {0};
        good = files_read(paths[i], JSONFILE_MAX_BYTES, &bytes, error) &&
               themes_add(themes, paths[i], strbuf_text(&bytes), bytes.length, error);
        strbuf_free(&bytes);
    }
    mem_free_strings(paths, count);
    return good;
}

bool themes_load(struct themes *themes, const char *user_folder, struct error *error)
{
    static const char first[] = "themes/default.json";
    *themes = (struct themes){0};
    bool good =
        themes_add(themes, first, embedded_text(first), strlen(embedded_text(first)), error);
    for (const struct embedded_file *file = embedded_files; good && file->path; file++)
        if (text_starts_with(file->path, "themes/") && !text_equal(file->path, first))
            good = themes_add(themes, file->path, file->text, file->length, error);
    if (good && (!user_folder || add_user_themes(themes, user_folder, error)))
        return true;
    themes_clear(themes);
    return false;
}

void themes_clear(struct themes *themes)
{
    free(themes->items);
    *themes = (struct themes){0};
}

const struct theme *themes_find(const struct themes *themes, const char *name, struct error *error)
{
    for (size_t i = 0; i < themes->count; i++)
        if (text_equal(themes->items[i].name, name))
            return &themes->items[i];
    struct strbuf names = {0};
    for (size_t i = 0; i < themes->count; i++) {
        strbuf_list_separator(&names, i, themes->count);
        strbuf_puts(&names, themes->items[i].name);
    }
    error_write(error, "there is no theme \"%s\"; there are %s", name, strbuf_text(&names));
    strbuf_free(&names);
    return NULL;
}

static void overlay(struct look *look, const struct look *over)
{
    if (over->foreground != COLOUR_DEFAULT || over->reverse) {
        look->foreground = over->foreground;
        look->dim = false;
    }
    if (over->background != COLOUR_DEFAULT)
        look->background = over->background;
    look->bold |= over->bold;
    look->dim |= over->dim;
    look->underline |= over->underline;
    look->reverse |= over->reverse;
}

/* What stood out by its background must still stand out where that cannot be shown. */
static struct look reduce(struct look look, const struct look *text, int palette_size)
{
    bool stands_out = look.background != text->background;
    if (palette_size == 0) {
        look.foreground = look.background = COLOUR_DEFAULT;
        look.reverse |= stands_out;
        return look;
    }
    look.foreground = colour_reduce(look.foreground, palette_size);
    look.background = colour_reduce(look.background, palette_size);
    if (look.foreground == look.background && look.foreground != COLOUR_DEFAULT) {
        look.foreground = colour_reduce(text->foreground, palette_size);
        look.dim = true;
    }
    look.reverse |= stands_out && look.background == colour_reduce(text->background, palette_size);
    return look;
}

struct look theme_look(const struct theme *theme, unsigned style, int palette_size)
{
    const struct look *text = &theme->looks[STYLE_TEXT];
    struct look look = *text;
    overlay(&look, &theme->looks[style & STYLE_ROLE_MASK]);
    if (style & STYLE_SELECTED)
        overlay(&look, &theme->looks[STYLE_SELECTION]);
    look.bold |= (style & STYLE_BOLD) != 0;
    look.reverse |= (style & STYLE_INVERSE) != 0;
    return reduce(look, text, palette_size);
}
