/* Reads a line of the kernel's or the fabric manager's log. */
#ifndef CW_JUDGE_SERVICE_KERNEL_H
#define CW_JUDGE_SERVICE_KERNEL_H

enum kernel_topic { KERNEL_NOTHING, KERNEL_GPU, KERNEL_OOM, KERNEL_PROCESS };
enum kernel_severity { KERNEL_INFO, KERNEL_WARN, KERNEL_ERROR, KERNEL_FATAL };

struct kernel_report {
    enum kernel_topic topic;
    enum kernel_severity severity;
    int xid;             /* 0 if it is no Xid. */
    const char *bus_id;  /* Within the line, at 0000:a8:00; NULL if it names no GPU. */
    const char *meaning; /* "fell off the bus" */
    const char *remedy;  /* May be NULL. */
};

struct kernel_report kernel_read(const char *line);
#endif
