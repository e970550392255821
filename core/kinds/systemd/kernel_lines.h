/* Which lines of the kernel and the fabric manager are worth passing on. The judge reads them. */
#ifndef CW_KINDS_SYSTEMD_KERNEL_LINES_H
#define CW_KINDS_SYSTEMD_KERNEL_LINES_H
#include "core/kinds/systemd/journal_entry.h"

/* For journalctl. Where a syslog daemon relays the kernel's lines, they come from root. */
#define KERNEL_LINE_MATCHES                                                                        \
    "_TRANSPORT=kernel + _UID=0 SYSLOG_IDENTIFIER=kernel SYSLOG_IDENTIFIER=nv-fabricmanager"

/* Plain words with | between them, so that they serve grep -E too. */
#define KERNEL_LINE_WORDS                                                                          \
    "NVRM|Xid|nvidia|NVIDIA|NVSwitch|NVLink|abric|amdgpu|oom-kill|ut of memory|segfault|"          \
    "general protection|blocked for more than|not responding|I/O error|Hardware Error|AER:"

bool kernel_line_matters(const struct journal_entry *entry);
#endif
