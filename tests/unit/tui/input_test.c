#include <string.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "tests/support/test.h"
#include "tui/keys/keys.h"
#include "tui/terminal/escapes.h"
#include "tui/terminal/input.h"

static void describe(void *context, const struct input *input)
{
    if (input->key == INPUT_PASTE)
        strbuf_printf(context, "paste(%s) ", input->text);
    else if (input->key == INPUT_CLICK || input->key == INPUT_WHEEL_UP ||
             input->key == INPUT_WHEEL_DOWN)
        strbuf_printf(context, "%s(%d,%d) ", input->key == INPUT_CLICK ? "click" : "wheel",
                      input->x, input->y);
    else if (input->key >= INPUT_BACKSPACE && input->key < INPUT_UP)
        strbuf_printf(context, "U+%X ", (unsigned)input->key);
    else
        strbuf_printf(context, "%s ", keys_name(input->key).text);
}

static void any_terminals_keys_decode_however_they_are_split(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"j\r\n\t\003", "j Enter Enter Tab Ctrl-C "},
        {"\033[A\033OB\033[1;5C\033[D\033[Z", "Up Down Right Left Shift-Tab "},
        {"\033[H\033OF\033[1~\033[4~\033[7~\033[5~\033[6;2~", "Home End Home End Home PgUp PgDn "},
        {"\033OP\033[11~\033[[A", "F1 F1 F1 "},
        {"\033OR\033OS\033[17~\033[21~", "F3 F4 F6 F10 "},
        {"\033[1;2R\033[24~\033[?1;2c\033[I", ""}, /* Replies are not an R or a c. */
        {"\033\033q\033", "Esc Esc q Esc "},
        {"é語\b\xff", "U+E9 U+8A9E U+7F "},
        {"\033[<0;12;7M\033[<0;12;7m\033[<65;1;1M\033[<2;1;1M", "click(11,6) wheel(0,0) "},
        {"\033[M rq", "click(81,80) "},
        {"a\033[200~r\033[A\003q\n\033[201~b", "a paste(rq) b "},
        {"\033[200~never ends", "paste(never ends) "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t length = strlen(cases[i][0]);
        for (size_t cut = 0; cut <= length; cut++) {
            struct strbuf seen = {0};
            struct input_decoder decoder = {.take = describe, .context = &seen};
            input_feed(&decoder, cases[i][0], cut);
            input_feed(&decoder, cases[i][0] + cut, length - cut);
            input_expire(&decoder);
            assert_string_equal(strbuf_text(&seen), cases[i][1]);
            assert_int_equal(input_patience_ms(&decoder), 0);
            input_clear(&decoder);
            strbuf_free(&seen);
        }
    }
}

static void ignore(void *context, const struct input *input)
{
    (void)context, (void)input;
}

static void no_stream_grows_its_buffers(void **state)
{
    (void)state;
    static const char *const pieces[] = {"\033",       "[", "200~", "201~", "<",
                                         "9999999999", ";", "M",    "\xe8", "O"};
    struct input_decoder decoder = {.take = ignore};
    uint64_t seed = 3;
    for (int i = 0; i < 200000; i++) {
        const char *piece = pieces[random_next(&seed) % COUNT_OF(pieces)];
        input_feed(&decoder, piece, strlen(piece));
        assert_true(decoder.pending.length < 100 && decoder.paste.length <= INPUT_PASTE_MAX_BYTES);
    }
    input_clear(&decoder);
}

static void strings_for_the_terminal_carry_no_escape(void **state)
{
    (void)state;
    struct strbuf out = {0};
    setenv("TERM", "xterm", 1);
    escapes_title(&out, "a\033]0;b\007\xc2\x9c✔", false);
    escapes_copy(&out, "a");
    escapes_copy(&out, "\xc3\xa9?~\033");
    assert_string_equal(out.data, "\033]2;a+\033\\\033]52;c;YQ==\033\\\033]52;c;w6k/fhs=\033\\");
    strbuf_clear(&out);
    setenv("TERM", "linux", 1);
    escapes_alert(&out, "ready", true);
    assert_string_equal(out.data, "\a");
    strbuf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_terminals_keys_decode_however_they_are_split),
        cmocka_unit_test(no_stream_grows_its_buffers),
        cmocka_unit_test(strings_for_the_terminal_carry_no_escape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
