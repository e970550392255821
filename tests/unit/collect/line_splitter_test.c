#include "tests/support/test.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/event/service_events.h"
#include "core/logtext/line_splitter.h"

static void note(void *context, const struct split_line *line)
{
    strbuf_printf(context, "%s%lld:%s|", line->redraw ? "^" : "", (long long)line->offset,
                  strbuf_text(line->text));
}

static char *split(const char *bytes, size_t length, size_t piece)
{
    struct strbuf seen = {0};
    struct line_splitter splitter = {.take = note, .context = &seen};
    for (size_t at = 0; at < length; at += piece)
        line_splitter_feed(&splitter, bytes + at, length - at < piece ? length - at : piece);
    line_splitter_finish(&splitter);
    line_splitter_clear(&splitter);
    return strbuf_take(&seen);
}

#define assert_split(bytes, wanted) check_split((bytes), sizeof(bytes) - 1, (wanted))
static void check_split(const char *bytes, size_t length, const char *wanted)
{
    char *seen = split(bytes, length, length);
    assert_string_equal(seen, wanted);
    free(seen);
}

static void every_kind_of_line_end(void **state)
{
    (void)state;
    assert_split("a\n\nb", "0:a|2:|3:b|");
    assert_split("a\r\n\r\nb\r\r\n", "0:a|4:|5:b|");
    assert_split("a\n\r1%\r2%\r\nb\n", "0:a|3:1%|^6:2%|10:b|");
    assert_split("a\0\0\0b\n", "0:a|4:b|");
    assert_split("\x1b[31mred\x1b[0m \xff\n\x1b[A\r", "0:red \xef\xbf\xbd|");
}

static void a_long_line_is_cut_with_a_mark(void **state)
{
    (void)state;
    size_t length = 3 * LOG_LINE_MAX_BYTES;
    char *bytes = mem_alloc(length, 1);
    for (int filler = 'x'; filler; filler = filler == 'x' ? 0xff : 0) {
        memset(bytes, filler, length);
        bytes[length - 2] = '\n';
        bytes[length - 1] = 'z';
        char *seen = split(bytes, length, 1000);
        assert_true(text_ends_with(seen, " more bytes]|786431:z|"));
        assert_in_range(strlen(seen), LOG_LINE_MAX_BYTES - 100, LOG_LINE_MAX_BYTES);
        free(seen);
    }
    free(bytes);
}

static void the_size_of_the_pieces_changes_nothing(void **state)
{
    (void)state;
    static const char alphabet[] = "abc \n\r\0\x1b[m\xc3\xa9";
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        char bytes[80];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = alphabet[random_next(&seed) % (sizeof alphabet - 1)];
        char *whole = split(bytes, sizeof bytes, sizeof bytes);
        char *pieces = split(bytes, sizeof bytes, (size_t)random_between(&seed, 1, 9));
        assert_string_equal(whole, pieces);
        free(whole);
        free(pieces);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_line_end),
        cmocka_unit_test(a_long_line_is_cut_with_a_mark),
        cmocka_unit_test(the_size_of_the_pieces_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
