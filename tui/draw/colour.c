#include "tui/draw/colour.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/draw/canvas.h"

enum { BLACK = 0, WHITE = 7, BRIGHT = 8, CUBE_FIRST = 16, GREY_FIRST = 232, PALETTE_SIZE = 256 };

struct rgb {
    int red, green, blue;
};

bool colour_parse(const char *text, int *colour)
{
    static const char *const names[] = {"black", "red",     "green", "yellow",
                                        "blue",  "magenta", "cyan",  "white"};
    if (text[0] == '#' && strlen(text) == 7 && strspn(text + 1, "0123456789abcdefABCDEF") == 6) {
        *colour = COLOUR_RGB + (int)strtol(text + 1, NULL, 16);
        return true;
    }
    bool bright = text_starts_with(text, "bright-");
    int index = text_index(bright ? text + strlen("bright-") : text, names, COUNT_OF(names));
    *colour = index < 0 ? COLOUR_DEFAULT : index + (bright ? BRIGHT : 0);
    return index >= 0 || text_equal(text, "default");
}

/* For any but the first 16, which each terminal sets as it likes. */
static struct rgb rgb_of(int colour)
{
    static const int levels[] = {0, 95, 135, 175, 215, 255};
    if (colour >= COLOUR_RGB)
        return (struct rgb){colour >> 16 & 0xff, colour >> 8 & 0xff, colour & 0xff};
    if (colour >= GREY_FIRST) {
        int grey = 8 + 10 * (colour - GREY_FIRST);
        return (struct rgb){grey, grey, grey};
    }
    colour -= CUBE_FIRST;
    return (struct rgb){levels[colour / 36], levels[colour / 6 % 6], levels[colour % 6]};
}

static int nearest_of_256(struct rgb wanted)
{
    int best = CUBE_FIRST;
    int best_distance = INT32_MAX;
    for (int colour = CUBE_FIRST; colour < PALETTE_SIZE; colour++) {
        struct rgb have = rgb_of(colour);
        int red = have.red - wanted.red;
        int green = have.green - wanted.green;
        int blue = have.blue - wanted.blue;
        int distance = red * red + green * green + blue * blue;
        if (distance < best_distance) {
            best = colour;
            best_distance = distance;
        }
    }
    return best;
}

/* By hue, since by distance every soft colour would come out grey. */
static int nearest_of_16(struct rgb rgb)
{
    int high = int_max(rgb.red, int_max(rgb.green, rgb.blue));
    int low = int_min(rgb.red, int_min(rgb.green, rgb.blue));
    if (high - low < 48)
        return high < 64    ? BLACK
               : high < 160 ? BLACK + BRIGHT
               : high < 232 ? WHITE
                            : WHITE + BRIGHT;
    int middle = (high + low) / 2;
    int hue = (rgb.red > middle) + 2 * (rgb.green > middle) + 4 * (rgb.blue > middle);
    return hue + (high > 232 ? BRIGHT : 0);
}

int colour_reduce(int colour, int palette_size)
{
    if (colour < palette_size)
        return colour;
    if (palette_size >= PALETTE_SIZE)
        return nearest_of_256(rgb_of(colour));
    return (colour < CUBE_FIRST ? colour : nearest_of_16(rgb_of(colour))) % palette_size;
}
