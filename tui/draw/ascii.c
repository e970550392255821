#include "tui/draw/ascii.h"

#include <stddef.h>

#include "core/base/mem.h"

static const struct {
    const wchar_t *glyphs;
    char plain;
} stand_ins[] = {
    {L"─–—╌", '-'}, {L"━═▄▅", '='}, {L"│┃║┊▏", '|'}, {L"╭╮╰╯┏┓┗┛✔", '+'}, {L"█▉▊▋▌▇▆", '#'},
    {L"▍▎▃▖", ':'}, {L"░·▂", '.'},  {L"▁□", '_'},    {L"✖×", 'x'},        {L"⊘", '!'},
    {L"◐▶→›", '>'}, {L"←‹", '<'},   {L"◌≈…", '~'},   {L"▲↑", '^'},        {L"▼↓", 'v'},
    {L"●▸◆", '*'},  {L"◉", '@'},    {L"○", 'o'},     {L"°‘’", '\''},
};

char ascii_for(int32_t code)
{
    if (code < 0x7f)
        return (char)code;
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        for (const wchar_t *glyph = stand_ins[i].glyphs; *glyph; glyph++)
            if (*glyph == (wchar_t)code)
                return stand_ins[i].plain;
    return '?';
}
