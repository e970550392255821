#include "core/store/event_shapes.h"

#include <limits.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/store/history.h"

enum { LIST_MAX = 4096 };

/* Each table defines OF as the struct that it describes. */
#define AT(name, kind, member)                                                                     \
    .key = (name), .type = (kind), .offset = offsetof(OF, member),                                 \
    .size = sizeof(((OF *)NULL)->member)
#define NUMBER(name, member) AT(name, FIELD_INT64, member)
/* Beyond these a figure is taken as unknown, which leaves room for sums and changes of unit. */
#define SMALL(name, member) NUMBER(name, member), .bits = 31
#define LARGE(name, member) NUMBER(name, member), .bits = 44
#define INT(name, member, low) AT(name, FIELD_INT, member), .min = (low), .max = INT_MAX
#define FLAG(name, member) AT(name, FIELD_BOOL, member)
#define CHARS(name, member) AT(name, FIELD_CHARS, member)
#define STRING(name, member) AT(name, FIELD_STRING, member)
#define LINES(name, member) STRING(name, member), .multiline = true
#define ENUM(name, member, table)                                                                  \
    AT(name, FIELD_ENUM, member), .names = (table), .name_count = COUNT_OF(table)
#define SHAPE(type, table) sizeof(type), (table), COUNT_OF(table)
#define COUNTED(counter, limit) .count_offset = offsetof(OF, counter), .max = (limit)
#define EACH(type, table) .item = (&(const struct shape){SHAPE(type, table)})
#define ITEMS(name, kind, member, counter, type, table, limit)                                     \
    AT(name, kind, member), COUNTED(counter, limit), EACH(type, table)
#define LIST(name, member, counter, type, table)                                                   \
    ITEMS(name, FIELD_LIST, member, counter, type, table, LIST_MAX)

static const char *const link_states[LINK_DOWN + 1] = {"connecting", "up", "down"};
static const char *const link_failures[LINK_FAILURE_LOST + 1] = {
    "none", "config", "name", "connect", "host_key", "login", "shell", "lost"};
static const char *const roles[PROCESS_DOWNLOADER + 1] = {"other", "compiler", "downloader"};
static const char *const socket_states[SOCKET_CONNECTING + 1] = {"listening", "connecting"};
static const char *const activities[UNIT_QUEUED + 1] = {
    "unreadable",       "inactive", "active",     "stopping", "failed",
    "awaiting_restart", "vanished", "unobserved", "queued"};
static const char *const origins[LOG_FROM_SETUP + 1] = {"service", "manager", "setup"};
static const char *const gap_kinds[GAP_LOST + 1] = {"not_fetched", "suppressed", "lost"};
static const char *const outcomes[PROBE_UNAVAILABLE + 1] = {"passed", "not_ready", "failed",
                                                            "unavailable"};
static const char *const verbs[ACTION_START + 1] = {"restart", "stop", "start"};
static const char *const stages[ACTION_FAILED + 1] = {"running", "done", "failed"};

#define OF struct clock_event
static const struct field clock_fields[] = {
    {LARGE("wall_ms", wall_ms), .required = true},
    {LARGE("blind_ms", blind_ms), .required = true},
};
#undef OF

static const struct field tag_fields[] = {
    {.key = "tag", .type = FIELD_STRING, .size = sizeof(char *), .required = true}};

#define OF struct host_event
static const struct field host_fields[] = {
    {STRING("name", name), .required = true},
    {LIST("tags", tags, tag_count, char *, tag_fields)},
    {FLAG("simulated", simulated)},
    {STRING("wrapper", wrapper)},
};
#undef OF

#define OF struct link_status
static const struct field link_fields[] = {
    {ENUM("state", state, link_states), .fallback = LINK_DOWN},
    {ENUM("failure", failure, link_failures), .fallback = LINK_FAILURE_CONNECT},
    {LINES("error", error)},
    {LARGE("retry_in_ms", retry_in_ms)},
};
#undef OF

static const struct field address_fields[] = {
    {.key = "address", .type = FIELD_CHARS, .size = ADDRESS_SIZE}};

#define OF struct host_info
static const struct field info_fields[] = {
    {CHARS("hostname", hostname)},
    {CHARS("boot_id", boot_id)},
    {CHARS("login", login)},
    {CHARS("gpu_driver", gpu_driver)},
    {SMALL("mtu", mtu)},
    {ITEMS("addresses", FIELD_ARRAY, addresses, address_count, char[ADDRESS_SIZE], address_fields,
           HOST_ADDRESSES_MAX)},
};
#undef OF

/* What changes every second has the shortest keys. */
#define OF struct host_sample
static const struct field sample_fields[] = {
    {SMALL("ram", ram_used_mib)},       {SMALL("ram_total", ram_total_mib)},
    {NUMBER("rx", net_received_bytes)}, {NUMBER("tx", net_sent_bytes)},
    {NUMBER("rdma", rdma_bytes)},       {LARGE("skew", skew_ms)},
};
#undef OF

#define OF struct gpu_sample
static const struct field gpu_fields[] = {
    {SMALL("m", memory_used_mib)},
    {SMALL("u", utilization)},
    {SMALL("w", power_w)},
    {SMALL("c", temperature_c)},
    {INT("index", index, -1)},
    {CHARS("uuid", uuid)},
    {CHARS("bus_id", bus_id)},
    {CHARS("name", name)},
    {SMALL("memory_total", memory_total_mib)},
    {SMALL("power_limit", power_limit_w)},
    {NUMBER("ecc_errors", ecc_errors)},
    {FLAG("mig", mig)},
    {FLAG("unified", unified)},
    {CHARS("fault", fault)},
    {CHARS("warning", warning)},
};
#undef OF

#define OF struct gpus_event
static const struct field gpus_fields[] = {
    {ITEMS("items", FIELD_LIST, items, count, struct gpu_sample, gpu_fields, GPUS_MAX)},
    {STRING("error", error)},
};
#undef OF

#define OF struct gpu_process
static const struct field gpu_process_fields[] = {
    {SMALL("m", memory_mib)}, {INT("gpu", gpu_index, -1)},
    {SMALL("pid", pid)},      {INT("owner", owner, OWNER_UNKNOWN)},
    {CHARS("name", name)},
};
#undef OF

#define OF struct gpu_processes_event
static const struct field gpu_processes_fields[] = {
    {LIST("items", items, count, struct gpu_process, gpu_process_fields)}};
#undef OF

#define OF struct socket_sample
static const struct field socket_fields[] = {
    {ENUM("state", state, socket_states)}, {CHARS("address", address)}, {INT("port", port, 0)},
    {INT("owner", owner, OWNER_UNKNOWN)},  {SMALL("pid", pid)},         {CHARS("name", name)},
};
#undef OF

#define OF struct sockets_event
static const struct field sockets_fields[] = {
    {LIST("items", items, count, struct socket_sample, socket_fields)}};
#undef OF

#define OF struct kernel_event
static const struct field kernel_fields[] = {
    {STRING("text", text), .required = true},
    {LARGE("written", written_ms)},
};
#undef OF

#define OF struct expectation
static const struct field expectation_fields[] = {
    {STRING("key", key), .required = true},
    {STRING("value", value), .required = true},
};
#undef OF

#define OF struct service_spec
static const struct field service_fields[] = {
    {STRING("name", name), .required = true},
    {ENUM("kind", kind, service_kind_names)},
    {STRING("source", source), .required = true},
    {STRING("process", process)},
    {LINES("start", start)},
    {LINES("stop", stop)},
    {STRING("engine", engine)},
    {INT("port", port, 0)},
    {STRING("ready", ready)},
    {STRING("group", group)},
    {STRING("deployment", deployment)},
    {ENUM("role", role, role_names)},
    {LIST("expect", expect, expect_count, struct expectation, expectation_fields)},
    {LARGE("stall_after_ms", stall_after_ms), .required = true},
    {ENUM("probe", probe, probe_mode_names)},
    {STRING("api_key_env", api_key_env)},
    {FLAG("discovered", discovered)},
    {STRING("context", context)},
    {STRING("selector", selector)},
    {STRING("home", placed.home)},
    {STRING("target", placed.target)},
    {STRING("restart_id", placed.restart_id)},
    {STRING("restart_refusal", placed.restart_refusal)},
    {STRING("history_name", placed.history_name)},
    {INT("node_rank", placed.node_rank, 0)},
    {INT("node_count", placed.node_count, 0)},
};
#undef OF

#define OF struct unit_state
static const struct field unit_fields[] = {
    {ENUM("activity", activity, activities)},
    {LINES("problem", problem)},
    {STRING("run", run_id)},
    {LARGE("started", started_ms)},
    {LARGE("ended", ended_ms)},
    {SMALL("main_pid", main_pid)},
    {SMALL("exit_status", exit_status)},
    {SMALL("exit_signal", exit_signal)},
    {STRING("result", result)},
    {SMALL("restarts", restarts)},
    {FLAG("needs_reload", needs_reload)},
    {FLAG("edited", edited)},
    {FLAG("transient", is_transient)},
    {FLAG("saved", is_saved)},
    {STRING("command_line", command_line)},
    {LINES("environment", environment)},
    {LINES("mounts", network_mounts)},
    {ENUM("stage", stage, phase_names)},
    {ENUM("cause", cause, cause_names), .fallback = CAUSE_OTHER},
    {LARGE("queue_ms", queue_ms), .required = true},
    {LARGE("pull_ms", pull_ms), .required = true},
    {LARGE("limit_ms", limit_ms), .required = true},
    {FLAG("skips_last_run", skips_last_run)},
};
#undef OF

#define OF struct log_line
static const struct field log_fields[] = {
    {STRING("run", run_id)},
    {ENUM("origin", origin, origins)},
    {FLAG("redraw", redraw)},
    {LARGE("written", written_ms)},
    {LARGE("wall", wall_ms)},
    {NUMBER("pos", position)},
    {STRING("text", text), .required = true},
};
#undef OF

#define OF struct log_gap
static const struct field gap_fields[] = {
    {STRING("run", run_id)},
    {ENUM("kind", kind, gap_kinds), .fallback = GAP_LOST},
    {LARGE("lines", lines)},
};
#undef OF

#define OF struct log_access
static const struct field access_fields[] = {{LINES("problem", problem)},
                                             {FLAG("behind", is_behind)}};
#undef OF

#define OF struct process_sample
static const struct field process_fields[] = {
    {LARGE("cpu", cpu_ms)},        {LARGE("flt", page_faults)},
    {LARGE("rss", resident_kib)},  {NUMBER("rd", read_bytes)},
    {NUMBER("wr", written_bytes)}, {SMALL("pid", pid)},
    {CHARS("name", name)},         {AT("state", FIELD_LETTER, state)},
    {ENUM("role", role, roles)},   {LARGE("majflt", major_faults)},
};
#undef OF

#define OF struct processes_event
static const struct field processes_fields[] = {
    {LIST("items", items, count, struct process_sample, process_fields)},
    {STRING("problem", problem)},
};
#undef OF

#define OF struct probe_event
static const struct field probe_fields[] = {
    {STRING("run", run_id)},
    {ENUM("mode", mode, probe_mode_names), .fallback = PROBE_HEALTH},
    {ENUM("outcome", outcome, outcomes), .fallback = PROBE_UNAVAILABLE},
    {LINES("detail", detail)},
};
#undef OF

#define OF struct past_phase
static const struct field phase_fields[] = {
    {ENUM("phase", phase, phase_names), .fallback = PHASE_LAUNCH},
    {LARGE("begin_ms", begin_ms), .required = true},
    {LARGE("duration_ms", duration_ms), .required = true},
    {LARGE("longest_silence_ms", longest_silence_ms)},
    {LARGE("waited_ms", waited_ms), .required = true},
};
#undef OF

#define OF struct past_setting
static const struct field setting_fields[] = {
    {STRING("key", key), .required = true},
    {STRING("value", value), .required = true},
};
#undef OF

#define OF struct past_start
static const struct field past_start_fields[] = {
    {STRING("run", run_id), .required = true},
    {STRING("engine", engine), .required = true},
    {LARGE("started_wall_ms", started_wall_ms), .required = true},
    {LARGE("duration_ms", duration_ms), .required = true},
    {FLAG("ready", ready)},
    {FLAG("stopped", stopped)},
    {ENUM("cause", cause, cause_names), .fallback = CAUSE_OTHER},
    {LARGE("tokens_per_s", tokens_per_s), .required = true},
    {ITEMS("phases", FIELD_LIST, phases, phase_count, struct past_phase, phase_fields,
           HISTORY_PHASES_MAX)},
    {ITEMS("settings", FIELD_LIST, settings, setting_count, struct past_setting, setting_fields,
           HISTORY_SETTINGS_MAX)},
};
#undef OF

#define OF struct action_event
static const struct field action_fields[] = {
    {ENUM("verb", verb, verbs)},
    {ENUM("stage", stage, stages)},
    {LINES("text", text)},
};
#undef OF

#define OF struct succession_event
static const struct field succession_fields[] = {{INT("of_host", host, 0)},
                                                 {INT("of_service", service, 0)}};
#undef OF

#define OF struct listed_event
static const struct field listed_fields[] = {{FLAG("cut", is_cut)}};
#undef OF

static const struct field no_fields[1];

const struct event_shape event_shapes[EVENT_KIND_COUNT] = {
    [EVENT_CLOCK] = {"clock", .shape = {SHAPE(struct clock_event, clock_fields)}},
    [EVENT_HOST] = {"host", .shape = {SHAPE(struct host_event, host_fields)}},
    [EVENT_LINK] = {"link", .shape = {SHAPE(struct link_status, link_fields)}},
    [EVENT_HOST_INFO] = {"host_info", {SHAPE(struct host_info, info_fields)}, .indirect = true},
    [EVENT_HOST_SAMPLE] = {"sample", {SHAPE(struct host_sample, sample_fields)}, .chained = true},
    [EVENT_GPUS] = {"gpus", {SHAPE(struct gpus_event, gpus_fields)}, .chained = true},
    [EVENT_GPU_PROCESSES] = {"gpu_processes",
                             {SHAPE(struct gpu_processes_event, gpu_processes_fields)},
                             .chained = true},
    [EVENT_SOCKETS] = {"sockets", {SHAPE(struct sockets_event, sockets_fields)}, .chained = true},
    [EVENT_KERNEL_LINE] = {"kernel", .shape = {SHAPE(struct kernel_event, kernel_fields)}},
    [EVENT_SERVICES_LISTED] = {"services_listed",
                               .shape = {SHAPE(struct listed_event, listed_fields)}},
    [EVENT_SERVICE] = {"service", {SHAPE(struct service_spec, service_fields)}, .indirect = true},
    [EVENT_HOST_REMOVED] = {"host_removed", .shape = {1, no_fields, 0}},
    [EVENT_SERVICE_REMOVED] = {"service_removed", .shape = {1, no_fields, 0}},
    [EVENT_UNIT] = {"unit", .shape = {SHAPE(struct unit_state, unit_fields)}},
    [EVENT_LOG] = {"log", {SHAPE(struct log_line, log_fields)}, .chained = true},
    [EVENT_LOG_GAP] = {"log_gap", .shape = {SHAPE(struct log_gap, gap_fields)}},
    [EVENT_LOG_ACCESS] = {"log_access", .shape = {SHAPE(struct log_access, access_fields)}},
    [EVENT_PROCESSES] = {"processes",
                         {SHAPE(struct processes_event, processes_fields)},
                         .chained = true},
    [EVENT_PROBE] = {"probe", .shape = {SHAPE(struct probe_event, probe_fields)}},
    [EVENT_PAST_START] = {"past_start",
                          {SHAPE(struct past_start, past_start_fields)},
                          .indirect = true},
    [EVENT_ACTION] = {"action", .shape = {SHAPE(struct action_event, action_fields)}},
    [EVENT_SUCCESSION] = {"succession",
                          .shape = {SHAPE(struct succession_event, succession_fields)}},
};

/* Every member of the union begins where `clock` does. */
enum { PAYLOAD_OFFSET = offsetof(struct event, clock) };

const void *event_payload(const struct event *event)
{
    const void *payload = (const char *)event + PAYLOAD_OFFSET;
    if (event_shapes[event->kind].indirect)
        memcpy(&payload, payload, sizeof payload);
    return payload;
}

void event_set_payload(struct event *event, const void *payload)
{
    const struct event_shape *shape = &event_shapes[event->kind];
    if (shape->indirect)
        memcpy((char *)event + PAYLOAD_OFFSET, &payload, sizeof payload);
    else
        memcpy((char *)event + PAYLOAD_OFFSET, payload, shape->shape.size);
    if (event->kind == EVENT_LOG)
        event->log.length = strlen(event->log.text);
}
