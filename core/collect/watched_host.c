#include "core/collect/watched_host.h"

#include <string.h>

#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/watched_service.h"

void host_send(const struct watched_host *host, struct event event)
{
    event.at_ms = host_now(host);
    event.id.host = host->index;
    bool is_void = event.kind >= EVENT_SERVICE && host->services[event.id.service]->is_removed;
    if (host->sink.take && !is_void)
        event_send(host->sink, &event);
}

bool host_is_busy(const struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (host->services[i]->is_busy)
            return true;
    return false;
}

void host_need_landmarks(struct watched_host *host)
{
    if (host->has_landmarks)
        return;
    host->has_landmarks = true;
    struct strbuf words = {0};
    profiles_landmarks(host->profiles, &words);
    while (words.length && words.data[words.length - 1] == '\n')
        strbuf_truncate(&words, words.length - 1);
    remote_word(mux_request(&host->mux, "set_landmarks"), strbuf_text(&words));
    strbuf_free(&words);
}
