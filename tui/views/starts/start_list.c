#include "tui/views/starts/start_list.h"

#include "core/base/mem.h"
#include "core/base/os/thread_task.h"

struct start_load {
    struct thread_task *task;
    struct start_list *list;
    struct ui *ui;
    char *host;
    char *service;
    struct history history;
};

static void read_file(void *data)
{
    struct start_load *load = data;
    load->history = history_load(load->host, load->service);
}

static void free_load(void *data)
{
    struct start_load *load = data;
    history_clear(&load->history);
    free(load->host);
    free(load->service);
    free(load);
}

static void on_loaded(void *data)
{
    struct start_load *load = data;
    struct start_list *list = load->list;
    thread_task_join(load->task);
    for (size_t i = 0; i < load->history.count; i++)
        history_insert(&list->history, &load->history.starts[i]);
    list->load = NULL;
    ui_changed(load->ui);
    free_load(load);
}

void start_list_update(struct start_list *list, struct ui *ui, const struct service *service)
{
    struct watch *watch = ui_watch(ui);
    if (!list->was_loaded && !watch_fleet(watch)->simulated &&
        !watch_source(watch)->ops->playback) {
        struct history_key key = service_history_key(&service->spec, service->host->name);
        list->load = mem_alloc(1, sizeof *list->load);
        *list->load = (struct start_load){.list = list,
                                          .ui = ui,
                                          .host = mem_strdup(key.host),
                                          .service = mem_strdup(key.service)};
        list->load->task = thread_task_start(watch_loop(watch), read_file, on_loaded, list->load);
    }
    list->was_loaded = true;
    for (size_t i = 0; i < service->past_start_count; i++)
        history_insert(&list->history, &service->past_starts[i]);
    history_insert(&list->history, &(struct past_start){.run_id = service->run->id,
                                                        .tokens_per_s = history_tokens_per_s(
                                                            service->run->summary)});
}

const struct past_start *start_list_find(const struct start_list *list, int64_t started_wall_ms)
{
    for (size_t i = 0; i < list->history.count; i++)
        if (list->history.starts[i].started_wall_ms == started_wall_ms)
            return &list->history.starts[i];
    return NULL;
}

void start_list_clear(struct start_list *list)
{
    if (list->load)
        thread_task_abandon(list->load->task, free_load);
    history_clear(&list->history);
}
