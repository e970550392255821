#include "tui/commands/status/progress_block.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/text.h"
#include "tui/commands/status/status_text.h"

enum { BAR_CELLS = 10, VERDICTS_MAX = 3 };

bool progress_block_is_possible(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && terminal && !text_equal(terminal, "dumb");
}

static double share_done(const struct service_status *status)
{
    if (status->state == STATE_READY)
        return 1;
    if (is_known(status->eta_ms) && status->elapsed_ms > 0)
        return (double)status->elapsed_ms / (double)(status->elapsed_ms + status->eta_ms);
    const struct engine *engine = status->engine;
    for (size_t i = 0; engine && engine->track_length > 1 && i < engine->track_length; i++)
        if (engine->track[i] == status->phase)
            return ((double)i + (isnan(status->progress) ? 0 : status->progress)) /
                   (double)(engine->track_length - 1);
    return 0;
}

static void add_service(struct strbuf *out, const struct service_status *status, int label_width)
{
    bool runs = status->state != STATE_STOPPED && status->state != STATE_UNKNOWN;
    long filled = runs ? lround(share_done(status) * BAR_CELLS) : 0;
    strbuf_putc(out, '[');
    for (int i = 0; i < BAR_CELLS; i++)
        strbuf_putc(out, i < filled ? '#' : '.');
    strbuf_puts(out, "] ");
    status_line(status, label_width, out);
    strbuf_putc(out, '\n');
}

/* Those that are ready come last, so they are the ones that a short terminal leaves out. */
static int compose(struct strbuf *out, const struct judgement *judgement, int max_rows)
{
    int rows = 0;
    size_t left_out = 0;
    for (size_t i = 0; i < judgement->verdict_count && rows < VERDICTS_MAX && rows < max_rows - 2;
         i++, rows++)
        strbuf_printf(out, "%s\n", judgement->verdicts[i].text);
    int label_width = status_label_width(judgement);
    for (int ready = 0; ready <= 1; ready++) {
        for (size_t h = 0; h < judgement->host_count; h++) {
            for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
                const struct service_status *status = &judgement->hosts[h].services[s];
                if (!status->counts || (status->state == STATE_READY) != ready)
                    continue;
                if (rows >= max_rows - 1) {
                    left_out++;
                    continue;
                }
                add_service(out, status, label_width);
                rows++;
            }
        }
    }
    if (left_out)
        strbuf_printf(out, "and %zu more\n", left_out);
    else if (!rows)
        strbuf_puts(out, "waiting for an inference server to appear\n");
    return rows + (left_out || !rows);
}

static void move_to_top(const struct progress_block *block)
{
    if (block->rows)
        printf("\033[%dA\r\033[J", block->rows);
}

void progress_block_draw(struct progress_block *block, const struct judgement *judgement,
                         const char *heading)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    struct strbuf text = {0};
    int rows = heading != NULL;
    if (heading)
        strbuf_printf(&text, "%s\n", heading);
    rows += compose(&text, judgement, (size.ws_row > 4 ? size.ws_row - 2 : 22) - rows);
    if (!text_equal(text.data, block->shown.data)) {
        move_to_top(block);
        printf("\033[?7l%s\033[?7h", text.data); /* No wrapping, so a line stays one row. */
        fflush(stdout);
    }
    strbuf_free(&block->shown);
    *block = (struct progress_block){text, rows};
}

void progress_block_erase(struct progress_block *block)
{
    move_to_top(block);
    strbuf_free(&block->shown);
    block->rows = 0;
}
