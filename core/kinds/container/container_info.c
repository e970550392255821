#include "core/kinds/container/container_info.h"

#include <cJSON.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/collect/host/process_list.h"

enum {

    SIGNAL_BASE = 128,
    SIGNAL_INT = 2,
    SIGNAL_TERM = 15,
    SIGNAL_MAX = 64
};

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const char *string(const cJSON *item)
{
    return cJSON_IsString(item) ? item->valuestring : "";
}

static int64_t number(const cJSON *item)
{
    return cJSON_IsNumber(item) ? item->valueint : UNKNOWN;
}

/* A server that is stopped on purpose often dies of the TERM, or of Ctrl-C. */
static void read_end(struct container_info *info, const cJSON *state)
{
    int64_t code = number(member(state, "ExitCode"));
    bool is_signal = code > SIGNAL_BASE && code <= SIGNAL_BASE + SIGNAL_MAX;
    info->exit_signal = is_signal ? code - SIGNAL_BASE : UNKNOWN;
    info->exit_status = is_signal ? UNKNOWN : code;
    bool was_asked =
        info->stop_ns > info->started_ns || cJSON_IsTrue(member(state, "StoppedByUser"));
    bool is_clean = was_asked || code == 0 || !is_known(code) || info->exit_signal == SIGNAL_TERM ||
                    info->exit_signal == SIGNAL_INT;
    info->result = cJSON_IsTrue(member(state, "OOMKilled")) ? "oom-kill"
                   : is_clean                               ? "success"
                   : is_signal                              ? "signal"
                                                            : "exit-code";
    info->activity = text_equal(info->result, "success") ? UNIT_INACTIVE : UNIT_FAILED;
    if (was_asked && info->activity == UNIT_INACTIVE) /* The SIGKILL was the engine's own. */
        info->exit_signal = UNKNOWN;
}

static void read_state(struct container_info *info, const cJSON *state)
{
    const char *status = string(member(state, "Status"));
    container_time_parse(string(member(state, "StartedAt")), &info->started_ns);
    container_time_parse(string(member(state, "FinishedAt")), &info->finished_ns);
    info->pid = number(member(state, "Pid"));
    info->exit_status = info->exit_signal = UNKNOWN;
    if (text_equal(status, "restarting")) {
        read_end(info, state);
        info->activity = UNIT_AWAITING_RESTART;
    } else if (text_equal(status, "stopping")) {
        info->activity = UNIT_STOPPING;
    } else if (text_equal(status, "running") || text_equal(status, "paused") ||
               cJSON_IsTrue(member(state, "Running"))) {
        info->activity = UNIT_ACTIVE;
    } else {
        read_end(info, state);
    }
}

static void read_ports(struct container_info *info, const cJSON *ports)
{
    const cJSON *port;
    cJSON_ArrayForEach(port, ports)
    {
        long outside = strtol(string(member(cJSON_GetArrayItem(port, 0), "HostPort")), NULL, 10);
        if (outside > 0 && port->string && info->port_count < CONTAINER_PORTS_MAX)
            info->ports[info->port_count++] = (struct container_port){
                (int)(strtol(port->string, NULL, 10) & UINT16_MAX), (int)(outside & UINT16_MAX)};
    }
}

static void read_network(struct container_info *info, const cJSON *root)
{
    const char *mode = string(member(member(root, "HostConfig"), "NetworkMode"));
    const cJSON *settings = member(root, "NetworkSettings");
    const cJSON *network = cJSON_GetArrayItem(member(settings, "Networks"), 0);
    info->has_own_network = *mode && !text_equal(mode, "host");
    text_copy(info->address, sizeof info->address, string(member(network, "IPAddress")));
    text_copy(info->gateway, sizeof info->gateway, string(member(network, "Gateway")));
    read_ports(info, member(settings, "Ports"));
}

/* Lines of "stop ID NANOSECONDS" may follow the description, the newest first. */
static int64_t last_stop_ns(const char *output, const char *id, int64_t known_ns)
{
    char *label = mem_printf("\nstop %s ", id);
    const char *line = strstr(output, label);
    int64_t ns = line ? strtoll(line + strlen(label), NULL, 10) : known_ns;
    free(label);
    return ns;
}

static void read_command(struct container_info *info, const cJSON *root)
{
    const cJSON *config = member(root, "Config");
    const cJSON *item;
    struct strbuf text = {0};
    strbuf_printf(&text, "%s %s", string(member(config, "Image")), string(member(root, "Path")));
    cJSON_ArrayForEach(item, member(root, "Args")) strbuf_printf(&text, " %s", string(item));
    info->command_line = strbuf_take(&text);
    cJSON_ArrayForEach(item, member(config, "Env"))
    {
        if (variable_is_relevant(string(item)))
            strbuf_printf(&text, "%s\n", string(item));
    }
    info->environment = strbuf_take(&text);
}

bool container_info_parse(const char *json, struct container_info *info)
{
    const char *list = *json == '[' ? json : strstr(json, "\n["); /* Warnings may come first. */
    cJSON *document = list ? cJSON_Parse(list) : NULL;
    const cJSON *root = cJSON_GetArrayItem(document, 0);
    const char *id = string(member(root, "Id"));
    bool is_container =
        cJSON_IsObject(member(root, "State")) && *id && !id[strspn(id, "0123456789abcdef")];
    if (is_container) {
        int64_t stop_ns = last_stop_ns(json, id, info->stop_ns);
        container_info_clear(info);
        info->stop_ns = stop_ns;
        text_copy(info->id, sizeof info->id, id);
        info->restarts = number(member(root, "RestartCount"));
        info->is_transient = cJSON_IsTrue(member(member(root, "HostConfig"), "AutoRemove"));
        read_state(info, member(root, "State"));
        read_command(info, root);
        read_network(info, root);
    }
    cJSON_Delete(document);
    return is_container;
}

void container_info_clear(struct container_info *info)
{
    free(info->command_line);
    free(info->environment);
    *info = (struct container_info){0};
}
