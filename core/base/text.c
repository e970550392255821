#include "core/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "core/base/encoding.h"
#include "core/base/unknown.h"

enum { ESCAPE = 0x1b, BELL = 0x07, NEAREST_MAX_LENGTH = 64 };

bool text_is_plain(const char *bytes, size_t length)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t outside = 0;
    size_t i = 0;
    for (; i + 8 <= length; i += 8) {
        uint64_t word;
        memcpy(&word, bytes + i, 8);
        outside |= word | (word - ones * 0x20) | (word + ones);
    }
    for (; i < length; i++)
        if (bytes[i] < 0x20 || bytes[i] > 0x7e)
            return false;
    return (outside & ones * 0x80) == 0;
}

/* A string sequence with no end hides only its opening, so that it cannot swallow the line. */
static size_t string_sequence_length(const unsigned char *bytes, size_t length)
{
    for (size_t i = 2; i < length && bytes[i] != '\n'; i++) {
        if (bytes[i] == BELL)
            return i + 1;
        if (bytes[i] == ESCAPE)
            return i + 1 < length && bytes[i + 1] == '\\' ? i + 2 : 2;
    }
    return 2;
}

static size_t escape_length(const unsigned char *bytes, size_t length)
{
    if (length < 2)
        return 1;
    if (bytes[1] && strchr("]PX^_", bytes[1]))
        return string_sequence_length(bytes, length);
    bool is_csi = bytes[1] == '[';
    size_t i = is_csi ? 2 : 1;
    while (i < length && bytes[i] >= 0x20 && bytes[i] <= (is_csi ? 0x3f : 0x2f))
        i++;
    return i < length && bytes[i] >= 0x30 && bytes[i] <= 0x7e ? i + 1 : i;
}

static bool is_hidden(int32_t code)
{
    return (code < 0x20 && code != '\t') || (code >= 0x7f && code <= 0x9f) ||
           (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
           code == 0xfeff;
}

static void clean(struct strbuf *out, const char *text, size_t length, char newline)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t i = 0;
    while (i < length) {
        size_t plain = i;
        while (plain < length && bytes[plain] >= 0x20 && bytes[plain] <= 0x7e)
            plain++;
        strbuf_add(out, text + i, plain - i);
        i = plain;
        if (i == length)
            break;
        if (bytes[i] == ESCAPE) {
            i += escape_length(bytes + i, length - i);
            continue;
        }
        int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate(bytes + i, (utf8proc_ssize_t)(length - i), &code);
        if (size < 1)
            strbuf_puts(out, "\xef\xbf\xbd");
        else if (code == '\n')
            strbuf_putc(out, newline);
        else if (!is_hidden(code))
            strbuf_add(out, text + i, (size_t)size);
        i += size < 1 ? 1 : (size_t)size;
    }
}

void text_clean(struct strbuf *out, const char *bytes, size_t length)
{
    if (text_is_plain(bytes, length))
        strbuf_add(out, bytes, length);
    else
        clean(out, bytes, length, ' ');
}

void text_clean_lines(struct strbuf *out, const char *bytes, size_t length)
{
    clean(out, bytes, length, '\n');
}

bool text_is_clean(const char *text)
{
    struct strbuf cleaned = {0};
    text_clean_lines(&cleaned, text, strlen(text));
    bool is_same = strcmp(strbuf_text(&cleaned), text) == 0;
    strbuf_free(&cleaned);
    return is_same;
}

void text_copy(char *out, size_t size, const char *text)
{
    if (!text)
        text = "";
    size_t length = encoding_character_start(text, strnlen(text, size - 1));
    memmove(out, text, length);
    out[length] = '\0';
}

void text_abridge(char *out, size_t size, const char *text)
{
    bool fits = !text || strnlen(text, size) < size;
    text_copy(out, fits ? size : size - strlen(TEXT_CUT_MARK), text);
    if (!fits)
        memcpy(out + strlen(out), TEXT_CUT_MARK, sizeof TEXT_CUT_MARK);
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_is_glob(const char *text)
{
    return strpbrk(text, "*?[") != NULL;
}

int64_t text_to_int(const char *text)
{
    if (!text)
        return UNKNOWN;
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    return errno || end == text || *end ? UNKNOWN : value;
}

double text_to_double(const char *text)
{
    if (!text)
        return NAN;
    char *end;
    double value = strtod(text, &end);
    return end == text || *end || !isfinite(value) ? NAN : value;
}

int text_index(const char *word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (word && text_equal(word, names[i]))
            return (int)i;
    return -1;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Edit distance, with a swap of neighbours as one edit and case ignored. */
static size_t distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, NEAREST_MAX_LENGTH);
    size_t columns = strnlen(b, NEAREST_MAX_LENGTH);
    size_t cost[NEAREST_MAX_LENGTH + 1][NEAREST_MAX_LENGTH + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] =
                smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *names, size_t count)
{
    const char *best = NULL;
    size_t best_score = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (!names[i])
            continue;
        /* "host" is nearer to "hostname" than to "port", though it takes more edits. */
        bool is_part = strlen(word) > 2 && strlen(names[i]) > 2 &&
                       (strstr(names[i], word) || strstr(word, names[i]));
        size_t score = distance(word, names[i]) * (is_part ? 1 : 3);
        if (score < best_score) {
            best = names[i];
            best_score = score;
        }
    }
    return best;
}
