/* What discover.sh prints -> the inference servers among it. Each kind reads its own lines. */
#ifndef CW_KINDS_CANDIDATES_H
#define CW_KINDS_CANDIDATES_H
#include "core/collect/host/process_list.h"
#include "core/engines/load/profiles.h"
#include "core/event/spec.h"

struct candidates {
    const struct profiles *profiles;
    int64_t login_uid;
    struct host_spec *found;
    char **lines; /* All that are not about a process. */
    size_t line_count;
    struct process_list processes;
    const struct listed_process **servers; /* The topmost of each. NULL once a kind has it. */
    size_t server_count;
    struct strbuf wrappers; /* The commands of services that only start a container, a line each. */
};

/* Adds them to found->services, and changes text. User units count only for login_uid. */
void candidates_find(char *text, const struct profiles *profiles, int64_t login_uid,
                     struct host_spec *found);

/* For the kinds. candidates_add gives NULL for a service that is there already or is unfit. */
struct service_spec *candidates_add(struct candidates *search, enum service_kind kind,
                                    const char *source);
bool candidates_have(const struct candidates *search, enum service_kind kind, const char *source);
bool candidates_is_server(const struct candidates *search, const struct listed_process *process);
#endif
