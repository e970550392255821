#include "core/collect/line_outlet.h"

#include "core/base/unknown.h"

static void take_line(void *context, const struct split_line *split)
{
    struct line_outlet *outlet = context;
    secrets_mask(outlet->profiles, &outlet->secrets, split->text);
    struct log_line line = outlet->stamp;
    line.text = strbuf_text(split->text);
    line.length = split->text->length;
    line.redraw = split->redraw;
    if (!is_known(line.position))
        line.position = split->offset;
    outlet->deliver(outlet->context, &line);
}

void line_outlet_init(struct line_outlet *outlet, const struct profiles *profiles,
                      log_line_fn *deliver, void *context)
{
    *outlet = (struct line_outlet){
        .splitter = {.take = take_line, .context = outlet},
        .stamp = {.written_ms = UNKNOWN, .wall_ms = UNKNOWN, .position = UNKNOWN},
        .profiles = profiles,
        .secrets.follows_gap = true,
        .deliver = deliver,
        .context = context,
    };
}

void line_outlet_put(struct line_outlet *outlet, const char *bytes, size_t length)
{
    line_splitter_feed(&outlet->splitter, bytes, length);
    line_splitter_feed(&outlet->splitter, "\n", 1);
}

void line_outlet_skip(struct line_outlet *outlet)
{
    outlet->secrets = (struct secrets_state){.follows_gap = true};
}
