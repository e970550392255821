/* What a terminal sends. */
#include "tui/terminal/input.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

static void take_input(void *context, const struct input *input)
{
    (void)context;
    REQUIRE(input->key >= 0 && input->key <= INPUT_PASTE);
    if (input->key == INPUT_PASTE) {
        fuzz_require_clean(input->text);
        REQUIRE(!strchr(input->text, '\n'));
    }
}

static void feed_decoder(void *decoder, const char *bytes, size_t length)
{
    input_feed(decoder, bytes, length);
}

void fuzz_input(char *text, size_t length)
{
    struct input_decoder decoder = {.take = take_input};
    fuzz_in_pieces(text, length, 1 + length % 61, feed_decoder, &decoder);
    input_expire(&decoder);
    REQUIRE(input_patience_ms(&decoder) == 0);
    input_clear(&decoder);
}
