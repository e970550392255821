#include "tui/widgets/field.h"

#include <string.h>
#include <utf8proc.h>

#include "core/base/encoding.h"
#include "core/base/text.h"

static size_t without_last_character(const char *text, size_t length)
{
    return length ? encoding_character_start(text, length - 1) : 0;
}

static size_t without_last_word(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    while (length > 0 && text[length - 1] != ' ')
        length--;
    return length;
}

bool field_input(struct field *field, const struct input *input)
{
    size_t length = strlen(field->text);
    char typed[5] = "";
    if (input->key == INPUT_BACKSPACE) {
        field->text[without_last_character(field->text, length)] = '\0';
    } else if (input->key == INPUT_CONTROL('W')) {
        field->text[without_last_word(field->text, length)] = '\0';
    } else if (input->key == INPUT_CONTROL('U')) {
        field->text[0] = '\0';
    } else if (input->key == INPUT_PASTE) {
        text_copy(field->text + length, sizeof field->text - length, input->text);
    } else if (input->key >= ' ' && input->key < INPUT_UP) {
        utf8proc_encode_char(input->key, (uint8_t *)typed);
        text_copy(field->text + length, sizeof field->text - length, typed);
    } else {
        return false;
    }
    return true;
}

void field_draw(const struct field *field, struct pen *pen, bool hidden)
{
    const char *tail = field->text;
    for (int excess = columns_of(tail) - pen_room(pen) + 1; excess > 0 && *tail; tail++)
        excess -= !encoding_is_continuation(tail[1]);
    if (hidden)
        pen_repeat(pen, STYLE_TEXT, "*", columns_of(tail));
    else
        pen_text(pen, STYLE_TEXT, tail);
    pen_text(pen, STYLE_TEXT | STYLE_INVERSE, " ");
}

void field_wipe(struct field *field)
{
    volatile char *bytes = field->text;
    for (size_t i = 0; i < sizeof field->text; i++)
        bytes[i] = '\0';
}
