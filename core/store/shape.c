#include "core/store/shape.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"

static const int64_t exact_limit = INT64_C(1) << 53;

/* Like strchr, these two give a writable pointer into whatever they were given. */
static void *member(const void *value, size_t offset)
{
    return (char *)value + offset;
}

static void *item_at(const struct field *field, const void *value, size_t index)
{
    void *items = member(value, field->offset);
    if (field->type == FIELD_LIST)
        memcpy(&items, items, sizeof items);
    return member(items, index * field->item->size);
}

static size_t item_count(const struct field *field, const void *value)
{
    return *(size_t *)member(value, field->count_offset);
}

static void make_blank(const struct shape *shape, void *value)
{
    memset(value, 0, shape->size);
    for (const struct field *f = shape->fields; f < shape->fields + shape->field_count; f++) {
        if (f->type == FIELD_INT64 && !f->required)
            *(int64_t *)member(value, f->offset) = UNKNOWN;
        else if (f->type == FIELD_STRING && f->required)
            *(char **)member(value, f->offset) = mem_strdup("");
    }
}

static void release(const struct shape *shape, void *value);

static void resize_list(const struct field *field, void *baseline, size_t count)
{
    size_t old_count = item_count(field, baseline);
    for (size_t i = count; i < old_count; i++)
        release(field->item, item_at(field, baseline, i));
    if (field->type == FIELD_LIST && count != old_count) {
        void *items = NULL;
        memcpy(&items, member(baseline, field->offset), sizeof items);
        if (!count)
            free(items);
        items = count ? mem_resize(items, count, field->item->size) : NULL;
        memcpy(member(baseline, field->offset), &items, sizeof items);
    }
    for (size_t i = old_count; i < count; i++)
        make_blank(field->item, item_at(field, baseline, i));
    *(size_t *)member(baseline, field->count_offset) = count;
}

static void release(const struct shape *shape, void *value)
{
    for (const struct field *f = shape->fields; f < shape->fields + shape->field_count; f++) {
        if (f->type == FIELD_STRING)
            free(*(char **)member(value, f->offset));
        else if (f->item)
            resize_list(f, value, 0);
    }
}

void *shape_new(const struct shape *shape)
{
    void *baseline = mem_alloc(1, shape->size);
    make_blank(shape, baseline);
    return baseline;
}

void shape_free(const struct shape *shape, void *baseline)
{
    if (baseline)
        release(shape, baseline);
    free(baseline);
}

size_t shape_bytes(const struct shape *shape, const void *baseline)
{
    size_t bytes = shape->size;
    for (const struct field *f = shape->fields; f < shape->fields + shape->field_count; f++)
        if (f->type == FIELD_LIST)
            bytes += item_count(f, baseline) * f->item->size;
    return bytes;
}

static void write_string(const char *text, struct strbuf *out)
{
    if (!text) {
        strbuf_puts(out, "null");
        return;
    }
    strbuf_putc(out, '"');
    while (*text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        strbuf_add(out, text, plain);
        text += plain;
        if (*text == '"' || *text == '\\')
            strbuf_printf(out, "\\%c", *text++);
        else if (*text)
            strbuf_printf(out, "\\u%04x", (unsigned)*text++);
    }
    strbuf_putc(out, '"');
}

static void write_scalar(const struct field *field, const void *from, struct strbuf *out)
{
    if (field->type == FIELD_INT64 && is_known(*(const int64_t *)from))
        strbuf_printf(out, "%" PRId64, *(const int64_t *)from);
    else if (field->type == FIELD_INT)
        strbuf_printf(out, "%d", *(const int *)from);
    else if (field->type == FIELD_BOOL)
        strbuf_puts(out, *(const bool *)from ? "true" : "false");
    else if (field->type == FIELD_ENUM)
        write_string(field->names[*(const int *)from], out);
    else if (field->type == FIELD_LETTER)
        write_string((char[]){*(const char *)from, '\0'}, out);
    else if (field->type == FIELD_CHARS)
        write_string(from, out);
    else
        write_string(field->type == FIELD_STRING ? *(char *const *)from : NULL, out);
}

/* Gives whether that changed the baseline. */
static bool copy_scalar(const struct field *field, const void *from, void *to)
{
    if (field->type == FIELD_STRING) {
        if (text_equal(*(char *const *)from, *(char **)to))
            return false;
        mem_set_string(to, *(char *const *)from);
        return true;
    }
    if (field->type == FIELD_CHARS ? strcmp(from, to) == 0 : memcmp(from, to, field->size) == 0)
        return false;
    memcpy(to, from, field->size);
    return true;
}

static void write_key(const struct field *field, struct strbuf *out)
{
    if (!out->length || out->data[out->length - 1] != '{')
        strbuf_putc(out, ',');
    strbuf_putc(out, '"');
    strbuf_puts(out, field->key);
    strbuf_puts(out, "\":");
}

static void write_list(const struct field *field, const void *value, void *baseline,
                       struct strbuf *out)
{
    size_t before = out->length;
    size_t count = item_count(field, value);
    if (count > (size_t)field->max)
        count = (size_t)field->max;
    bool differs = count != item_count(field, baseline);
    resize_list(field, baseline, count);
    write_key(field, out);
    strbuf_putc(out, '[');
    for (size_t i = 0; i < count; i++) {
        if (i)
            strbuf_putc(out, ',');
        differs |= shape_write_object(field->item, item_at(field, value, i),
                                      item_at(field, baseline, i), out);
    }
    strbuf_putc(out, ']');
    if (!differs)
        strbuf_truncate(out, before);
}

void shape_write(const struct shape *shape, const void *value, void *baseline, struct strbuf *out)
{
    for (const struct field *f = shape->fields; f < shape->fields + shape->field_count; f++) {
        if (f->item) {
            write_list(f, value, baseline, out);
        } else if (copy_scalar(f, member(value, f->offset), member(baseline, f->offset))) {
            write_key(f, out);
            write_scalar(f, member(value, f->offset), out);
        }
    }
}

bool shape_write_object(const struct shape *shape, const void *value, void *baseline,
                        struct strbuf *out)
{
    strbuf_putc(out, '{');
    size_t before = out->length;
    shape_write(shape, value, baseline, out);
    bool differs = out->length > before;
    strbuf_putc(out, '}');
    return differs;
}

int64_t shape_read_int(const cJSON *item)
{
    if (!item || !cJSON_IsNumber(item) || !(fabs(item->valuedouble) <= (double)exact_limit))
        return UNKNOWN;
    return (int64_t)item->valuedouble;
}

static bool read_number(const struct field *field, const cJSON *item, void *to)
{
    int64_t number = shape_read_int(item);
    if (field->bits && is_known(number) && llabs(number) >> field->bits)
        number = UNKNOWN;
    if (field->type == FIELD_INT64)
        *(int64_t *)to = is_known(number) || !field->required ? number : 0;
    else if (number >= field->min && number <= field->max)
        *(int *)to = (int)number;
    else
        return false;
    return cJSON_IsNumber(item) || cJSON_IsNull(item);
}

static void read_text(const struct field *field, const char *raw, void *to)
{
    struct strbuf clean = {0};
    const char *text = raw;
    if (raw && !text_is_plain(raw, strlen(raw))) {
        (field->multiline ? text_clean_lines : text_clean)(&clean, raw, strlen(raw));
        text = strbuf_text(&clean);
    }
    if (field->type == FIELD_STRING) {
        mem_set_string(to, text || !field->required ? text : "");
    } else if (field->type == FIELD_CHARS) {
        text_copy(to, field->size, text);
    } else if (field->type == FIELD_LETTER) {
        *(char *)to = (char)(text && (unsigned char)*text < 0x7f ? *text : '?');
    } else {
        *(int *)to = field->fallback;
        for (size_t i = 0; i < field->name_count; i++)
            if (text_equal(text, field->names[i]))
                *(int *)to = (int)i;
    }
    strbuf_free(&clean);
}

static bool read_list(const struct field *field, const cJSON *list, void *baseline,
                      struct error *error)
{
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > field->max)
        return error_set(error, "\"%s\" is not a list of at most %d items", field->key, field->max);
    resize_list(field, baseline, (size_t)cJSON_GetArraySize(list));
    size_t index = 0;
    for (const cJSON *item = list->child; item; item = item->next)
        if (!shape_read(field->item, item, item_at(field, baseline, index++), error))
            return false;
    return true;
}

static bool read_scalar(const struct field *field, const cJSON *item, void *to)
{
    if (field->type == FIELD_INT64 || field->type == FIELD_INT)
        return read_number(field, item, to);
    if (field->type == FIELD_BOOL) {
        *(bool *)to = cJSON_IsTrue(item);
        return cJSON_IsBool(item);
    }
    read_text(field, cJSON_GetStringValue(item), to);
    return cJSON_IsString(item) || cJSON_IsNull(item);
}

bool shape_read(const struct shape *shape, const cJSON *object, void *baseline, struct error *error)
{
    if (!cJSON_IsObject(object))
        return error_set(error, "an object was expected");
    for (const cJSON *item = object->child; item; item = item->next) {
        const struct field *field = shape->fields;
        const struct field *end = field + shape->field_count;
        while (field < end && strcmp(field->key, item->string) != 0)
            field++;
        if (field == end)
            continue;
        if (field->item && !read_list(field, item, baseline, error))
            return false;
        if (!field->item && !read_scalar(field, item, member(baseline, field->offset)))
            return error_set(error, "\"%s\" has a value that it cannot have", field->key);
    }
    return true;
}
