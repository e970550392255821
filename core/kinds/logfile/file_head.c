#include "core/kinds/logfile/file_head.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"

enum { SMALL_FILE_BYTES = 1 << 20, COMPARED_BYTES = 1024, PAUSE_TICKS = 10 };

void file_head_init(struct file_head *head, struct watched_host *host)
{
    *head = (struct file_head){.host = host, .changed_ms = UNKNOWN};
}

void file_head_forget(struct file_head *head)
{
    mux_stop(&head->host->mux, &head->job);
    free(head->bytes);
    file_head_init(head, head->host);
}

static void take_bytes(void *context, char *output, int status)
{
    struct file_head *head = context;
    size_t length = strlen(output);
    if (status != 0 || length <= 1)
        return;
    output[length - 1] = '\0'; /* The script's own line end. */
    if (head->bytes && !text_starts_with(output, head->bytes))
        head->changed_ms = host_now(head->host);
    mem_set_string(&head->bytes, output);
}

void file_head_compare(struct file_head *head, const char *path, int64_t size)
{
    static const struct job_handlers handlers = {.done = take_bytes};
    struct watched_host *host = head->host;
    bool was_small = (head->bytes ? head->asked_size : size) <= SMALL_FILE_BYTES;
    if (!was_small || size == head->asked_size || host->tick < head->due_tick ||
        job_runs(&head->job))
        return;
    head->asked_size = size;
    head->due_tick = host->tick + PAUSE_TICKS;
    struct strbuf *request = mux_job(&host->mux, &head->job, &handlers, head, "file_read");
    remote_word(request, path);
    remote_number(request, 0);
    remote_number(request, COMPARED_BYTES);
}
