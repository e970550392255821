#include "tui/terminal/input.h"

#include <string.h>
#include <utf8proc.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum {
    ESCAPE_PATIENCE_MS = 25,
    SEQUENCE_PATIENCE_MS = 1000,
    PASTE_PATIENCE_MS = 5000,
    SEQUENCE_MAX_BYTES = 64,
    BURST_CHARACTERS = 4,
    NO_KEY = 0,
    PASTE_BEGINS = -1,
};

static const char paste_end[] = "\033[201~";

static int32_t key_of_letter(char letter)
{
    static const char letters[] = "ABCDHFZPRSM";
    static const int32_t keys[] = {INPUT_UP,   INPUT_DOWN, INPUT_RIGHT,    INPUT_LEFT,
                                   INPUT_HOME, INPUT_END,  INPUT_BACK_TAB, INPUT_F1,
                                   INPUT_F3,   INPUT_F4,   INPUT_ENTER};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? keys[found - letters] : NO_KEY;
}

static int32_t key_of_number(long number)
{
    static const int32_t keys[] = {
        [1] = INPUT_HOME, [4] = INPUT_END, [5] = INPUT_PAGE_UP, [6] = INPUT_PAGE_DOWN,
        [7] = INPUT_HOME, [8] = INPUT_END, [11] = INPUT_F1,     [13] = INPUT_F3,
        [14] = INPUT_F4,  [17] = INPUT_F6, [21] = INPUT_F10};
    if (number == 200)
        return PASTE_BEGINS;
    return number >= 0 && number < (long)COUNT_OF(keys) ? keys[number] : NO_KEY;
}

static struct input mouse_input(long button, long x, long y)
{
    enum { MODIFIERS = 4 | 8 | 16, WHEEL = 64, FAR = 10000 };
    if (x < 1 || y < 1 || x > FAR || y > FAR)
        return (struct input){0};
    button &= ~MODIFIERS;
    int32_t key = button == 0           ? INPUT_CLICK
                  : button == WHEEL     ? INPUT_WHEEL_UP
                  : button == WHEEL + 1 ? INPUT_WHEEL_DOWN
                                        : NO_KEY;
    return (struct input){.key = key, .x = (int)x - 1, .y = (int)y - 1};
}

static struct input sgr_mouse_input(const char *parameters)
{
    char *end;
    long button = strtol(parameters, &end, 10);
    long x = *end == ';' ? strtol(end + 1, &end, 10) : 0;
    long y = *end == ';' ? strtol(end + 1, &end, 10) : 0;
    return mouse_input(button, x, y);
}

/* Each decode_* gives the bytes that it used, or 0 if more must come first. */
static size_t decode_csi(const char *bytes, size_t length, struct input *input)
{
    const unsigned char *raw = (const unsigned char *)bytes;
    if (length > 2 && bytes[2] == 'M') { /* The old mouse report: its bytes look like letters. */
        if (length >= 6)
            *input = mouse_input(raw[3] - ' ', raw[4] - ' ', raw[5] - ' ');
        return length >= 6 ? 6 : 0;
    }
    if (length > 2 && bytes[2] == '[') { /* F1 to F5 on the Linux console. */
        input->key = length > 3 && bytes[3] >= 'A' && bytes[3] <= 'E'
                         ? key_of_number(11 + bytes[3] - 'A')
                         : NO_KEY;
        return length > 3 ? 4 : 0;
    }
    size_t end = 2;
    while (end < length && raw[end] >= 0x20 && raw[end] <= 0x3f && bytes[end] != '$')
        end++;
    if (end == length)
        return length > SEQUENCE_MAX_BYTES ? length : 0;
    if (raw[end] < 0x20)
        return end;
    if (bytes[2] == '<' && bytes[end] == 'M')
        *input = sgr_mouse_input(bytes + 3);
    else if (bytes[end] == '~')
        input->key = key_of_number(strtol(bytes + 2, NULL, 10));
    else if (bytes[end] != 'R') /* That is a report of the cursor's place, not F3. */
        input->key = key_of_letter(bytes[end]);
    return end + 1;
}

static size_t decode_escape(const char *bytes, size_t length, struct input *input)
{
    if (length < 2)
        return 0;
    if (bytes[1] == '[')
        return decode_csi(bytes, length, input);
    if (bytes[1] == 'O') {
        input->key = length > 2 ? key_of_letter(bytes[2]) : NO_KEY;
        return length > 2 ? 3 : 0;
    }
    input->key = INPUT_ESCAPE;
    return 1;
}

static size_t decode(const char *bytes, size_t length, struct input *input)
{
    unsigned char first = (unsigned char)bytes[0];
    if (first == INPUT_ESCAPE)
        return decode_escape(bytes, length, input);
    if (first < 0x80) {
        input->key = first == '\n' ? INPUT_ENTER : first == '\b' ? INPUT_BACKSPACE : first;
        return 1;
    }
    if ((size_t)utf8proc_utf8class[first] > length)
        return 0;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)bytes, (utf8proc_ssize_t)length, &input->key);
    if (size < 1 || input->key < 0xa0)
        input->key = NO_KEY;
    return size < 1 ? 1 : (size_t)size;
}

static void end_paste(struct input_decoder *decoder)
{
    struct strbuf clean = {0};
    struct strbuf *paste = &decoder->paste;
    while (paste->length && strchr("\r\n", paste->data[paste->length - 1]))
        strbuf_truncate(paste, paste->length - 1);
    text_clean(&clean, strbuf_text(paste), paste->length);
    strbuf_free(paste);
    decoder->pasting = false;
    decoder->take(decoder->context,
                  &(struct input){.key = INPUT_PASTE, .text = strbuf_text(&clean)});
    strbuf_free(&clean);
}

static size_t take_pasted(struct input_decoder *decoder, const char *bytes, size_t length)
{
    size_t mark = sizeof paste_end - 1;
    if (memcmp(bytes, paste_end, length < mark ? length : mark) != 0) {
        if (decoder->paste.length < INPUT_PASTE_MAX_BYTES)
            strbuf_putc(&decoder->paste, bytes[0]);
        return 1;
    }
    if (length < mark)
        return 0;
    end_paste(decoder);
    return mark;
}

static bool is_burst(const char *bytes, size_t length)
{
    size_t characters = 0;
    for (size_t at = 0, used = 1; at < length && used; at += used) {
        struct input input = {0};
        used = decode(bytes + at, length - at, &input);
        characters += input.key >= ' ' && input.key < INPUT_UP;
    }
    return characters >= BURST_CHARACTERS;
}

void input_feed(struct input_decoder *decoder, const char *bytes, size_t length)
{
    struct strbuf *pending = &decoder->pending;
    strbuf_add(pending, bytes, length);
    bool burst = is_burst(pending->data, pending->length);
    size_t at = 0;
    for (size_t used = 1; at < pending->length && used; at += used) {
        if (decoder->pasting) {
            used = take_pasted(decoder, pending->data + at, pending->length - at);
            continue;
        }
        struct input input = {0};
        used = decode(pending->data + at, pending->length - at, &input);
        input.in_burst = burst;
        if (input.key == PASTE_BEGINS)
            decoder->pasting = true;
        else if (input.key != NO_KEY)
            decoder->take(decoder->context, &input);
    }
    strbuf_drop_front(pending, at);
}

static bool holds_lone_escape(const struct input_decoder *decoder)
{
    return decoder->pending.length == 1 && decoder->pending.data[0] == INPUT_ESCAPE;
}

unsigned input_patience_ms(const struct input_decoder *decoder)
{
    if (decoder->pasting)
        return PASTE_PATIENCE_MS;
    if (holds_lone_escape(decoder))
        return ESCAPE_PATIENCE_MS;
    return decoder->pending.length ? SEQUENCE_PATIENCE_MS : 0;
}

void input_expire(struct input_decoder *decoder)
{
    if (decoder->pasting)
        end_paste(decoder);
    else if (holds_lone_escape(decoder))
        decoder->take(decoder->context, &(struct input){.key = INPUT_ESCAPE});
    strbuf_clear(&decoder->pending);
}

void input_clear(struct input_decoder *decoder)
{
    strbuf_free(&decoder->pending);
    strbuf_free(&decoder->paste);
}
