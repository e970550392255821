#include "tui/log/lines.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { HASHED_BYTES = 256 };

static uint32_t hash_of(const char *text)
{
    uint32_t hash = 5381;
    for (size_t hashed = 0; hashed < HASHED_BYTES && *text; text++) {
        if (*text < '0' || *text > '9') {
            hash = hash * 33 + (unsigned char)*text;
            hashed++;
        }
    }
    return hash;
}

struct held_line *held_line_new(const struct log_entry *entry, const struct log_parser *parser)
{
    struct held_line *line = mem_alloc(1, sizeof *line + entry->length + 1);
    memcpy(line->text, entry->text, entry->length);
    line->entry = *entry;
    line->entry.text = line->text;
    line->marks = held_line_is_text(line) ? log_parser_marks(parser, line->text, entry->length)
                                          : (struct line_marks){.level = LEVEL_INFO, .rank = -1};
    line->body_hash = hash_of(held_line_body(line));
    line->plain = text_is_plain(line->text, entry->length);
    return line;
}

bool held_line_is_text(const struct held_line *line)
{
    return line->entry.kind == ENTRY_SERVICE || line->entry.kind == ENTRY_MANAGER;
}

const char *held_line_body(const struct held_line *line)
{
    return line->text + line->marks.body;
}

/* The length of a number with a point, which an id or a count never has; else 0. */
static size_t decimal_length(const char *text)
{
    static const char digits[] = "0123456789";
    size_t whole = strspn(text, digits);
    size_t fraction = whole && text[whole] == '.' ? strspn(text + whole + 1, digits) : 0;
    return fraction ? whole + 1 + fraction : 0;
}

static bool are_close(double a, double b)
{
    return fabs(a - b) <= 0.1 * fmax(a, b);
}

bool log_alike(const char *body, const char *other)
{
    while (*body && *other) {
        if (*body < '0' || *body > '9') {
            if (*body++ != *other++)
                return false;
            continue;
        }
        size_t length = decimal_length(body);
        size_t other_length = length ? decimal_length(other) : 0;
        if (other_length && body[length] != '.') { /* With another point it is an address. */
            if (!are_close(strtod(body, NULL), strtod(other, NULL)))
                return false;
        } else {
            length = other_length = strspn(body, "0123456789.");
            if (strncmp(body, other, length) != 0)
                return false;
        }
        body += length;
        other += other_length;
    }
    return *body == *other;
}

static size_t label_length(const char *body)
{
    size_t length = strcspn(body, ":(|0123456789");
    while (length > 0 && body[length - 1] == ' ')
        length--;
    return length;
}

bool log_same_bar(const char *body, const char *other)
{
    size_t length = label_length(body);
    return length == label_length(other) && memcmp(body, other, length) == 0;
}
