#include "core/base/jsonfile.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "core/base/encoding.h"
#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/strbuf.h"
#include "core/base/text.h"

struct jsonfile {
    char *name;
    struct strbuf text; /* Comments and trailing commas are blanked, so offsets hold. */
    cJSON *root;
};

static void decode(struct strbuf *out, const char *bytes, size_t length)
{
    struct encoding encoding = {0};
    const char *text = encoding_decode(&encoding, bytes, &length);
    strbuf_add(out, text, length);
    encoding_clear(&encoding);
    /* Where a CR alone ends a line, it must end a comment too. */
    for (char *end = out->data; (end = strchr(end, '\r')); end++)
        if (end[1] != '\n')
            *end = '\n';
}

static bool fail_at(const struct jsonfile *file, size_t offset, const char *message,
                    struct error *error)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < offset && i < file->text.length; i++) {
        bool is_break = file->text.data[i] == '\n';
        line += is_break;
        column = is_break ? 1 : column + !encoding_is_continuation(file->text.data[i]);
    }
    return error_set(error, "%s:%zu:%zu: %s", file->name, line, column, message);
}

/* The offset of the closing quote, or of the end of the line if the string has none. */
static size_t string_end(const char *text, size_t opening)
{
    size_t i = opening + 1;
    while (text[i] && text[i] != '"' && text[i] != '\n')
        i += text[i] == '\\' && text[i + 1] ? 2 : 1;
    return i;
}

/* 0 if no comment begins here, SIZE_MAX if it never ends. */
static size_t comment_length(const char *text)
{
    if (text[0] == '#' || (text[0] == '/' && text[1] == '/'))
        return strcspn(text, "\n");
    if (text[0] != '/' || text[1] != '*')
        return 0;
    for (size_t i = 2; text[i]; i++)
        if (text[i] == '*' && text[i + 1] == '/')
            return i + 2;
    return SIZE_MAX;
}

static void blank(char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] != '\n')
            text[i] = ' ';
}

/* cJSON refuses trailing commas and has no limit on the number of values. Its cJSON_Minify knows no
 * # comment, and moves the text, so that an error could no longer name its line and column. */
static bool make_strict(struct jsonfile *file, struct error *error)
{
    char *text = file->text.data;
    size_t last = 0; /* The last character outside comments and white space. */
    int depth = 0;
    size_t values = 0; /* Each takes some 100 bytes once it is parsed. */
    if (strlen(text) != file->text.length)
        return fail_at(file, strlen(text), "a NUL byte; save the file as UTF-8 text", error);
    for (size_t i = 0; text[i]; i++) {
        size_t comment = comment_length(text + i);
        if (comment == SIZE_MAX)
            return fail_at(file, i, "this comment never ends; close it with */", error);
        blank(text + i, text_starts_with(text + i, "\xc2\xa0") ? 2 : comment);
        if (text[i] == '"') {
            size_t end = string_end(text, i);
            if (text[end] != '"')
                return fail_at(file, i, "this string never ends; add the closing \"", error);
            i = end;
        } else if ((text[i] == '{' || text[i] == '[') && ++depth > JSONFILE_MAX_DEPTH) {
            return fail_at(file, i, "nested deeper than the limit of 64 levels", error);
        } else if (strchr(",{[", text[i]) && ++values > JSONFILE_MAX_VALUES) {
            return fail_at(file, i, "more than the limit of 500,000 values", error);
        } else if (text[i] == '}' || text[i] == ']') {
            depth--;
            if (text[last] == ',')
                text[last] = ' ';
        }
        if (!strchr(" \t\r\n", text[i]))
            last = i;
    }
    return true;
}

static const char *syntax_hint(const char *text, size_t offset)
{
    size_t before = offset;
    while (before > 0 && strchr(" \t\r\n", text[before - 1]))
        before--;
    char previous = (char)(before ? text[before - 1] : '\0');
    char here = text[offset + strspn(text + offset, " \t\r\n")];
    if (!here)
        return before ? "the file ends too early; a closing } or ] is missing"
                      : "the file is empty; it should hold a JSON object";
    if (here == '\'' || previous == '\'' || (unsigned char)here >= 0x80 ||
        (unsigned char)previous >= 0x80)
        return "not valid JSON; write strings in straight double quotes";
    if (here == '\\')
        return "not valid JSON; write a backslash in a string as \\\\";
    if (here == '}' || here == ']')
        return "not valid JSON; a value is missing, or this bracket closes the wrong thing";
    if (strchr("\"{[", here) && previous && !strchr(",:{[", previous))
        return "not valid JSON; a comma or colon is probably missing before this";
    return "not valid JSON; keys and text need double quotes, and items a comma between them";
}

/* Any text of the file may be shown, so none may hold what a terminal would obey. */
static bool check_texts(const struct jsonfile *file, const cJSON *item, struct error *error)
{
    if ((item->string && !text_is_clean(item->string)) ||
        (item->valuestring && !text_is_clean(item->valuestring)))
        return jsonfile_fail(file, item, error,
                             "this holds a control character or is not UTF-8; retype it, or save "
                             "the file as UTF-8");
    for (const cJSON *child = item->child; child; child = child->next)
        if (!check_texts(file, child, error))
            return false;
    return true;
}

struct jsonfile *jsonfile_parse(const char *name, const char *bytes, size_t length,
                                struct error *error)
{
    struct jsonfile *file = mem_alloc(1, sizeof *file);
    file->name = mem_strdup(name);
    decode(&file->text, bytes, length);
    if (make_strict(file, error)) {
        const char *text = file->text.data;
        const char *end = text;
        file->root = cJSON_ParseWithOpts(text, &end, true);
        size_t offset = (size_t)(end - text);
        if (!file->root)
            fail_at(file, offset, syntax_hint(text, offset), error);
        else if (check_texts(file, file->root, error))
            return file;
    }
    jsonfile_free(file);
    return NULL;
}

struct jsonfile *jsonfile_read(const char *path, struct error *error)
{
    struct strbuf bytes = {0};
    struct jsonfile *file = NULL;
    if (files_read(path, JSONFILE_MAX_BYTES, &bytes, error))
        file = jsonfile_parse(path, strbuf_text(&bytes), bytes.length, error);
    strbuf_free(&bytes);
    return file;
}

void jsonfile_free(struct jsonfile *file)
{
    if (!file)
        return;
    cJSON_Delete(file->root);
    strbuf_free(&file->text);
    free(file->name);
    free(file);
}

const cJSON *jsonfile_root(const struct jsonfile *file)
{
    return file->root;
}

static size_t next_token(const char *text, size_t offset)
{
    return offset + strspn(text + offset, " \t\r\n,:]}");
}

static size_t token_end(const char *text, size_t offset)
{
    if (text[offset] == '"')
        return string_end(text, offset) + 1;
    if (text[offset] == '{' || text[offset] == '[')
        return offset + 1;
    return offset + strcspn(text + offset, " \t\r\n,]}");
}

/* cJSON keeps no positions, so this walks the tree and the text side by side. */
static bool locate(const char *text, const cJSON *node, const cJSON *wanted, size_t *offset)
{
    *offset = next_token(text, *offset);
    if (node == wanted)
        return true;
    if (node->string)
        *offset = next_token(text, token_end(text, *offset));
    *offset = token_end(text, *offset);
    for (const cJSON *child = node->child; child; child = child->next)
        if (locate(text, child, wanted, offset))
            return true;
    return false;
}

void jsonfile_blame(const struct jsonfile *file, const cJSON *item, struct error *error,
                    const char *format, ...)
{
    struct strbuf message = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&message, format, arguments);
    va_end(arguments);
    size_t offset = 0;
    if (!locate(file->text.data, file->root, item, &offset))
        offset = 0;
    fail_at(file, offset, strbuf_text(&message), error);
    strbuf_free(&message);
}

bool jsonfile_check_keys(const struct jsonfile *file, const cJSON *item, const char *what,
                         const char *const *keys, size_t key_count, struct error *error)
{
    if (!cJSON_IsObject(item))
        return jsonfile_fail(file, item, error, "%s must be an object: {...}", what);
    for (const cJSON *member = item->child; member; member = member->next) {
        if (text_index(member->string, keys, key_count) < 0)
            return jsonfile_fail(
                file, member, error, "unknown key \"%.100s\" in %s; did you mean \"%s\"?",
                member->string, what, text_nearest(member->string, keys, key_count));
        if (cJSON_GetObjectItemCaseSensitive(item, member->string) != member)
            return jsonfile_fail(file, member, error, "\"%s\" is given twice in %s; keep one",
                                 member->string, what);
    }
    return true;
}
