/* What nvidia-smi prints -> samples. Queries are made with --format=csv,noheader,nounits. */
#ifndef CW_COLLECT_GPU_NVIDIA_SMI_H
#define CW_COLLECT_GPU_NVIDIA_SMI_H
#include "core/base/strbuf.h"
#include "core/event/samples.h"

/* `recovery` is "gpu_recovery_action" from driver 570 on. One unknown field fails a whole query, so
 * older drivers are asked for "pstate" in its place. Names come last: they may hold commas. */
#define NVIDIA_SMI_GPU_FIELDS(recovery)                                                            \
    "index,count,uuid,pci.bus_id,memory.used,memory.total,utilization.gpu,power.draw,power.limit," \
    "temperature.gpu,fan.speed,pstate,clocks_throttle_reasons.active,"                             \
    "ecc.errors.uncorrected.volatile.total,mig.mode.current," recovery ",driver_version,name"
#define NVIDIA_SMI_PROCESS_FIELDS "gpu_uuid,pid,used_memory,process_name"

enum { NVIDIA_SMI_MISSING = 127 };

/* What a GPU is known by, which a lost one can no longer say. */
struct gpu_identity {
    int index;
    char uuid[sizeof((struct gpu_sample *)0)->uuid];
    char bus_id[sizeof((struct gpu_sample *)0)->bus_id];
    char name[sizeof((struct gpu_sample *)0)->name];
};

struct gpu_report {
    struct gpu_sample items[GPUS_MAX]; /* By index. A lost GPU is here too, with its fault. */
    size_t count;
    char driver[32];
    char error[240]; /* A sentence if no GPU could be read, else "". */
};

/* text is all that one --query-gpu printed; exit_status is NVIDIA_SMI_MISSING without the tool. */
void nvidia_smi_parse_gpus(const char *text, int exit_status, struct gpu_report *report);

/* Appends a row that changed_cells.awk encoded, and a newline. Its empty cells are taken from the
 * first line of *before, which is moved on to the next. */
void nvidia_smi_fill_row(struct strbuf *out, const char *row, const char **before);

/* Fills up to GPU_PROCESSES_MAX items from --query-compute-apps, and gives their number. The owner
 * is OWNER_UNKNOWN for a pid that has no name on that host, else OWNER_OTHER. */
size_t nvidia_smi_parse_processes(const char *text, const struct gpu_identity *gpus,
                                  size_t gpu_count, struct gpu_process *items);

void gpu_report_identify(const struct gpu_report *report, struct gpu_identity *identities);
struct gpu_sample gpu_sample_unknown(int index); /* With every figure UNKNOWN. */

/* Gives each GPU with unified memory the sum of its processes, out of the host's RAM. */
void gpu_report_share_ram(struct gpu_report *report, const struct gpu_process *processes,
                          size_t process_count, int64_t ram_total_mib);
#endif
