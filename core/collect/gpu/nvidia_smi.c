#include "core/collect/gpu/nvidia_smi.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"

enum gpu_column {
    GPU_INDEX,
    GPU_COUNT,
    GPU_UUID,
    GPU_BUS,
    GPU_USED,
    GPU_TOTAL,
    GPU_UTILIZATION,
    GPU_POWER,
    GPU_POWER_LIMIT,
    GPU_TEMPERATURE,
    GPU_FAN,
    GPU_PSTATE,
    GPU_THROTTLE,
    GPU_ECC,
    GPU_MIG,
    GPU_RECOVERY,
    GPU_DRIVER,
    GPU_NAME,
    GPU_COLUMNS,
};
enum process_column { APP_UUID, APP_PID, APP_MEMORY, APP_NAME, APP_COLUMNS };
enum { SLOWED_BY_HARDWARE = 0x8, SLOWED_BY_HEAT = 0x60, SLOWED_BY_POWER_BRAKE = 0x80 };

static const char no_handle[] = "Unable to determine the device handle for GPU";
static const char lost[] = "it is lost: the driver cannot reach it. Reboot the host";

static const struct {
    const char *printed;
    const char *sentence;
} known_errors[] = {
    {"version mismatch", "NVIDIA driver/library version mismatch: new GPU processes cannot start "
                         "until the kernel module is reloaded or the host reboots"},
    {"couldn't communicate", "nvidia-smi cannot communicate with the NVIDIA driver: its kernel "
                             "module is not loaded"},
    {"libnvidia-ml", "nvidia-smi cannot find libnvidia-ml.so: install the driver's libraries"},
    {"Insufficient Permissions", "nvidia-smi has insufficient permissions: this login needs "
                                 "access to /dev/nvidia*"},
    {"NVML: Unknown Error", "nvidia-smi failed to initialize NVML: a container loses its GPUs "
                            "this way after a daemon-reload, until it is restarted"},
    {"No devices were found", "nvidia-smi finds no devices: look for NVRM lines in the kernel log"},
};

/* Puts the next line, cleaned, in `line`. False at the end. */
static bool next_line(const char **text, struct strbuf *line)
{
    if (**text == '\0')
        return false;
    size_t length = strcspn(*text, "\n");
    strbuf_clear(line);
    text_clean(line, *text, length);
    *text += length + ((*text)[length] == '\n');
    return true;
}

/* Splits in place; the last cell takes the rest. Changes nothing if there are too few. */
static bool split_cells(char *line, char **cells, size_t count)
{
    cells[0] = line;
    for (size_t i = 1; i < count; i++) {
        char *comma = strchr(cells[i - 1], ',');
        if (!comma)
            return false;
        cells[i] = comma + 1;
    }
    for (size_t i = 1; i < count; i++) {
        cells[i][-1] = '\0';
        cells[i] += *cells[i] == ' ';
    }
    return true;
}

static int64_t figure(const char *cell)
{
    int64_t whole = 0;
    const char *next = cell;
    for (; isdigit((unsigned char)*next) && next - cell < 12; next++)
        whole = whole * 10 + (*next - '0');
    if (next == cell || (*next && *next != '.'))
        return UNKNOWN;
    return whole + (*next == '.' && next[1] >= '5');
}

static bool has_value(const char *cell)
{
    return *cell && *cell != '[' && !text_equal(cell, "N/A");
}

/* 00000000:A8:00.0 -> 0000:a8:00.0 */
static void copy_bus_id(struct gpu_sample *gpu, const char *text)
{
    static const size_t length = sizeof "0000:a8:00.0" - 1;
    size_t domain = strcspn(text, ":");
    if (domain < 4 || strspn(text + domain - 4, "0123456789abcdefABCDEF:.") < length)
        return;
    for (size_t i = 0; i < length; i++)
        gpu->bus_id[i] = (char)tolower((unsigned char)text[domain - 4 + i]);
}

static size_t count_cells(char *const *cells, const char *marker)
{
    size_t count = 0;
    for (size_t i = 0; i < GPU_COLUMNS; i++)
        count += *cells[i] == marker[0] && text_equal(cells[i], marker);
    return count;
}

static const char *row_fault(char *const *cells)
{
    if (count_cells(cells, "[GPU is lost]") ||
        count_cells(cells, "[Unknown Error]") > GPU_COLUMNS / 3)
        return lost;
    if (count_cells(cells, "[GPU requires reset]") || strstr(cells[GPU_RECOVERY], "Reset"))
        return "it requires a reset: stop its processes and run nvidia-smi -r, or reboot";
    if (strstr(cells[GPU_RECOVERY], "Reboot"))
        return "the driver says that it needs a reboot of the host to recover";
    if (strstr(cells[GPU_RECOVERY], "Drain P2P"))
        return "its peer-to-peer traffic must be drained: stop the processes that use it";
    return NULL;
}

static void set_warning(struct gpu_sample *gpu, char *const *cells)
{
    unsigned long long reasons = strtoull(cells[GPU_THROTTLE], NULL, 16);
    const char *warning = NULL;
    if (gpu->ecc_errors > 0)
        snprintf(gpu->warning, sizeof gpu->warning, "it has %s uncorrected ECC error%s",
                 format_count(gpu->ecc_errors).text, format_plural(gpu->ecc_errors));
    else if (reasons & SLOWED_BY_HEAT)
        warning = "it is throttled by heat";
    else if (reasons & SLOWED_BY_POWER_BRAKE)
        warning = "it is throttled by the power brake: check the power supply";
    else if (reasons & SLOWED_BY_HARDWARE)
        warning = "it is throttled by a hardware slowdown: check cooling and power";
    else if (count_cells(cells, "[Unknown Error]") && !*gpu->fault)
        warning = "one of its sensors cannot be read";
    if (warning)
        text_copy(gpu->warning, sizeof gpu->warning, warning);
}

void gpu_report_identify(const struct gpu_report *report, struct gpu_identity *identities)
{
    for (size_t i = 0; i < report->count; i++) {
        const struct gpu_sample *gpu = &report->items[i];
        identities[i].index = gpu->index;
        memcpy(identities[i].uuid, gpu->uuid, sizeof gpu->uuid);
        memcpy(identities[i].bus_id, gpu->bus_id, sizeof gpu->bus_id);
        memcpy(identities[i].name, gpu->name, sizeof gpu->name);
    }
}

struct gpu_sample gpu_sample_unknown(int index)
{
    return (struct gpu_sample){.index = index,
                               .memory_used_mib = UNKNOWN,
                               .memory_total_mib = UNKNOWN,
                               .utilization = UNKNOWN,
                               .power_w = UNKNOWN,
                               .power_limit_w = UNKNOWN,
                               .temperature_c = UNKNOWN,
                               .ecc_errors = UNKNOWN};
}

static struct gpu_sample read_row(char *const *cells)
{
    int64_t index = figure(cells[GPU_INDEX]);
    struct gpu_sample gpu = {
        .index = index >= 0 && index < GPUS_MAX ? (int)index : -1,
        .memory_used_mib = figure(cells[GPU_USED]),
        .memory_total_mib = figure(cells[GPU_TOTAL]),
        .utilization = figure(cells[GPU_UTILIZATION]),
        .power_w = figure(cells[GPU_POWER]),
        .power_limit_w = figure(cells[GPU_POWER_LIMIT]),
        .temperature_c = figure(cells[GPU_TEMPERATURE]),
        .ecc_errors = figure(cells[GPU_ECC]),
        .mig = text_equal(cells[GPU_MIG], "Enabled"),
    };
    if (has_value(cells[GPU_UUID]))
        text_copy(gpu.uuid, sizeof gpu.uuid, cells[GPU_UUID]);
    if (has_value(cells[GPU_NAME]))
        text_copy(gpu.name, sizeof gpu.name, cells[GPU_NAME]);
    copy_bus_id(&gpu, cells[GPU_BUS]);
    text_copy(gpu.fault, sizeof gpu.fault, row_fault(cells));
    set_warning(&gpu, cells);
    gpu.unified = !*gpu.fault && !gpu.mig &&
                  (strstr(cells[GPU_TOTAL], "N/A") || strstr(cells[GPU_TOTAL], "Not Supported"));
    return gpu;
}

/* Drivers name it "GPU 0000:27:00.0", "GPU0000:27:00.0" or "GPU1: 0000:27:00.0". */
static struct gpu_sample read_lost_line(const char *name)
{
    struct gpu_sample gpu = gpu_sample_unknown(-1);
    size_t digits = strspn(name, "0123456789");
    if (digits > 0 && digits < 3 && name[digits] == ':') {
        gpu.index = (int)strtol(name, NULL, 10) % GPUS_MAX;
        name += digits + 1;
    }
    copy_bus_id(&gpu, name + (*name == ' '));
    text_copy(gpu.fault, sizeof gpu.fault, lost);
    return gpu;
}

static bool has_index(const struct gpu_report *report, int index)
{
    for (size_t i = 0; i < report->count; i++)
        if (report->items[i].index == index)
            return true;
    return false;
}

static void add_gpu(struct gpu_report *report, const struct gpu_sample *gpu)
{
    for (size_t i = 0; i < report->count && gpu->index < 0 && *gpu->bus_id; i++)
        if (text_equal(report->items[i].bus_id, gpu->bus_id))
            return;
    if (report->count < GPUS_MAX && (gpu->index < 0 || !has_index(report, gpu->index)))
        report->items[report->count++] = *gpu;
}

static int by_index(const void *a, const void *b)
{
    return ((const struct gpu_sample *)a)->index - ((const struct gpu_sample *)b)->index;
}

/* GPUs that could not say their index take the free ones; those counted but not shown are lost. */
static void fill_gaps(struct gpu_report *report, int64_t counted)
{
    while ((int64_t)report->count < counted && report->count < GPUS_MAX)
        report->items[report->count++] = read_lost_line("");
    int free_index = 0;
    for (size_t i = 0; i < report->count; i++) {
        if (report->items[i].index >= 0)
            continue;
        while (has_index(report, free_index))
            free_index++;
        report->items[i].index = free_index;
    }
    qsort(report->items, report->count, sizeof *report->items, by_index);
}

static void explain_failure(struct gpu_report *report, const char *text, int exit_status)
{
    for (size_t i = 0; i < COUNT_OF(known_errors); i++) {
        if (strstr(text, known_errors[i].printed)) {
            text_copy(report->error, sizeof report->error, known_errors[i].sentence);
            return;
        }
    }
    struct strbuf said = {0};
    if (exit_status == NVIDIA_SMI_MISSING) {
        strbuf_puts(&said, "nvidia-smi is not installed, or not on the PATH");
    } else {
        strbuf_printf(&said, "nvidia-smi lists no GPU (exit %d)%s", exit_status, *text ? ": " : "");
        text_clean(&said, text, strcspn(text, "\n"));
    }
    text_copy(report->error, sizeof report->error, said.data);
    strbuf_free(&said);
}

void nvidia_smi_parse_gpus(const char *text, int exit_status, struct gpu_report *report)
{
    report->count = 0;
    report->driver[0] = report->error[0] = '\0';
    int64_t counted = 0;
    struct strbuf line = {0};
    for (const char *rest = text; next_line(&rest, &line);) {
        char *cells[GPU_COLUMNS];
        struct gpu_sample gpu;
        if (text_starts_with(line.data, no_handle)) {
            gpu = read_lost_line(line.data + strlen(no_handle));
        } else if (split_cells(line.data, cells, GPU_COLUMNS)) {
            gpu = read_row(cells);
            if (figure(cells[GPU_COUNT]) > counted)
                counted = figure(cells[GPU_COUNT]);
            if (has_value(cells[GPU_DRIVER]))
                text_copy(report->driver, sizeof report->driver, cells[GPU_DRIVER]);
        } else {
            continue;
        }
        add_gpu(report, &gpu);
    }
    strbuf_free(&line);
    fill_gaps(report, counted);
    if (report->count == 0)
        explain_failure(report, text, exit_status);
}

void nvidia_smi_fill_row(struct strbuf *out, const char *row, const char **before)
{
    const char *old = *before;
    for (bool has_more = true; has_more;) {
        size_t length = strcspn(row, ","), old_length = strcspn(old, ",\n");
        has_more = row[length] == ',';
        strbuf_add(out, length ? row : old, length ? length : old_length);
        strbuf_putc(out, has_more ? ',' : '\n');
        row += length + has_more;
        old += old_length + (old[old_length] == ',');
    }
    old += strcspn(old, "\n");
    *before = old + (*old == '\n');
}

size_t nvidia_smi_parse_processes(const char *text, const struct gpu_identity *gpus,
                                  size_t gpu_count, struct gpu_process *items)
{
    size_t count = 0;
    struct strbuf line = {0};
    while (count < GPU_PROCESSES_MAX && next_line(&text, &line)) {
        char *cells[APP_COLUMNS];
        if (!split_cells(line.data, cells, APP_COLUMNS) || !is_known(figure(cells[APP_PID])))
            continue;
        size_t gpu = 0;
        while (gpu < gpu_count && !text_equal(gpus[gpu].uuid, cells[APP_UUID]))
            gpu++;
        if (gpu == gpu_count)
            continue;
        struct gpu_process *process = &items[count++];
        bool is_named = has_value(cells[APP_NAME]);
        *process = (struct gpu_process){.gpu_index = gpus[gpu].index,
                                        .pid = figure(cells[APP_PID]),
                                        .memory_mib = figure(cells[APP_MEMORY]),
                                        .owner = is_named ? OWNER_OTHER : OWNER_UNKNOWN};
        const char *folder_end = *cells[APP_NAME] == '/' ? strrchr(cells[APP_NAME], '/') : NULL;
        if (is_named)
            text_copy(process->name, sizeof process->name,
                      folder_end ? folder_end + 1 : cells[APP_NAME]);
    }
    strbuf_free(&line);
    return count;
}

void gpu_report_share_ram(struct gpu_report *report, const struct gpu_process *processes,
                          size_t process_count, int64_t ram_total_mib)
{
    for (struct gpu_sample *gpu = report->items; gpu < report->items + report->count; gpu++) {
        if (!gpu->unified)
            continue;
        gpu->memory_total_mib = ram_total_mib;
        gpu->memory_used_mib = UNKNOWN;
        for (size_t i = 0; i < process_count; i++)
            if (processes[i].gpu_index == gpu->index && is_known(processes[i].memory_mib))
                gpu->memory_used_mib = processes[i].memory_mib +
                                       (is_known(gpu->memory_used_mib) ? gpu->memory_used_mib : 0);
    }
}
