/* Structs as JSON objects, by a table of their fields. An object holds only the fields that differ
 * from a baseline: a value that starts out blank, and that writer and reader both keep. */
#ifndef CW_STORE_SHAPE_H
#define CW_STORE_SHAPE_H
#include <cJSON.h>
#include <stdint.h>

#include "core/base/error.h"
#include "core/base/strbuf.h"

enum field_type {
    FIELD_INT64, /* Blank is UNKNOWN, written as null. Other types are blank when zero. */
    FIELD_INT,
    FIELD_BOOL,
    FIELD_ENUM,
    FIELD_LETTER,
    FIELD_CHARS, /* An array in the struct. */
    FIELD_STRING,
    FIELD_LIST,  /* A pointer to items, and a size_t that counts them. */
    FIELD_ARRAY, /* The same, with the items in the struct. */
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset;
    size_t size;
    bool required;  /* Never UNKNOWN or NULL: blank is 0 or "". */
    bool multiline; /* A string that keeps its line breaks. */
    int bits;       /* If set, an int64_t that needs more is read as blank. */
    int min;        /* Of an int. */
    int max;        /* Of an int, or of a list's length. */
    const char *const *names;
    size_t name_count;
    int fallback; /* Stands for a name that a later release has added. */
    const struct shape *item;
    size_t count_offset;
};

struct shape {
    size_t size;
    const struct field *fields;
    size_t field_count;
};

/* A baseline owns what it points to. */
void *shape_new(const struct shape *shape);
void shape_free(const struct shape *shape, void *baseline);          /* Accepts NULL. */
size_t shape_bytes(const struct shape *shape, const void *baseline); /* But for its strings. */

/* Appends `,"key":value` for each field that differs, and makes the baseline equal to the value. */
void shape_write(const struct shape *shape, const void *value, void *baseline, struct strbuf *out);

/* The same as a whole object. Gives whether any field differed. */
bool shape_write_object(const struct shape *shape, const void *value, void *baseline,
                        struct strbuf *out);

/* Applies an untrusted object to the baseline: text is cleaned, and unknown keys are ignored. */
bool shape_read(const struct shape *shape, const cJSON *object, void *baseline,
                struct error *error);

/* A JSON number within the range that doubles hold exactly; UNKNOWN for anything else. */
int64_t shape_read_int(const cJSON *item);
#endif
