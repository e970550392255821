#include "core/judge/service/kernel.h"

#include <stdbool.h>
#include <string.h>

#include "core/base/mem.h"

static const char RESET[] = "Reset the GPU (nvidia-smi -r) or reboot the host.";
static const char REBOOT[] = "Reboot the host, and check the GPU's power, cooling and riser.";

static const struct {
    int numbers[6];
    enum kernel_severity severity;
    const char *meaning;
    const char *remedy;
} xids[] = {
    {{13, 31, 32}, KERNEL_WARN, "reported a fault, usually the application's", NULL},
    {{43, 45}, KERNEL_INFO, "cleaned up after a process", NULL},
    {{63, 92}, KERNEL_WARN, "corrected memory errors", NULL},
    {{94}, KERNEL_ERROR, "had a contained memory error", "Restart the service."},
    {{48, 64, 95, 140}, KERNEL_FATAL, "had an uncorrectable memory error", RESET},
    {{62, 109, 119, 120, 143}, KERNEL_FATAL, "stopped answering its driver", RESET},
    {{74, 145, 149}, KERNEL_FATAL, "had an NVLink error", RESET},
    {{79}, KERNEL_FATAL, "fell off the bus", REBOOT},
    {{154}, KERNEL_FATAL, "needs a reset or a reboot", RESET},
};

static const struct {
    const char *text;
    enum kernel_topic topic;
    enum kernel_severity severity;
    const char *meaning;
    const char *remedy;
} others[] = {
    {"fallen off the bus", KERNEL_GPU, KERNEL_FATAL, "fell off the bus", REBOOT},
    {"RmInitAdapter failed", KERNEL_GPU, KERNEL_FATAL, "could not be started", REBOOT},
    {"API mismatch", KERNEL_GPU, KERNEL_ERROR, "has a driver that does not match its library",
     "Reboot the host to load the installed driver."},
    {"match with driver version", KERNEL_GPU, KERNEL_FATAL,
     "has a fabric manager that does not match its driver",
     "Install the fabric manager of the driver's version."},
    {"oom-kill:", KERNEL_OOM, KERNEL_ERROR, "the OOM killer struck", NULL},
    {"ut of memory: Killed process", KERNEL_OOM, KERNEL_ERROR, "the OOM killer struck", NULL},
    {"segfault at", KERNEL_PROCESS, KERNEL_ERROR, "a process crashed", NULL},
    {"blocked for more than", KERNEL_PROCESS, KERNEL_ERROR, "a task is blocked", NULL},
};

static bool is_called_harmless(const char *line)
{
    const char *action = strstr(line, " to 0x");
    return strcasestr(line, "non-fatal") || strcasestr(line, "nonfatal") ||
           (action && strstr(action, "(None)"));
}

static struct kernel_report read_xid(const char *line, const char *bus_id, bool on_switch)
{
    struct kernel_report report = {KERNEL_GPU, KERNEL_WARN, 0, bus_id, "reported an error", NULL};
    if (on_switch) {
        report.bus_id = NULL;
        report.meaning = "had an NVSwitch error";
        if (strcasestr(line, "fatal") && !is_called_harmless(line))
            report.severity = KERNEL_FATAL;
        return report;
    }
    const char *number = strstr(bus_id, "): ");
    long xid = number ? strtol(number + 3, NULL, 10) : 0;
    report.xid = xid > 0 && xid < 1000 ? (int)xid : 0;
    for (size_t i = 0; report.xid && i < COUNT_OF(xids); i++) {
        for (const int *known = xids[i].numbers; *known; known++) {
            if (*known != report.xid)
                continue;
            bool excused = xids[i].severity == KERNEL_FATAL && is_called_harmless(line);
            report.severity = excused ? KERNEL_WARN : xids[i].severity;
            report.meaning = xids[i].meaning;
            report.remedy = xids[i].remedy;
        }
    }
    return report;
}

struct kernel_report kernel_read(const char *line)
{
    static const char xid_mark[] = "Xid (PCI:", gpu_mark[] = "NVRM: GPU ";
    const char *xid = strstr(line, xid_mark);
    if (xid)
        return read_xid(line, xid + strlen(xid_mark), xid > line && xid[-1] == 'S');
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (!strstr(line, others[i].text))
            continue;
        const char *gpu = strstr(line, gpu_mark);
        return (struct kernel_report){.topic = others[i].topic,
                                      .severity = others[i].severity,
                                      .bus_id = gpu ? gpu + strlen(gpu_mark) : NULL,
                                      .meaning = others[i].meaning,
                                      .remedy = others[i].remedy};
    }
    return (struct kernel_report){0};
}
