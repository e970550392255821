/* What discover.sh prints -> the inference servers among it. Beside the lines of
 * process_list.h it has these:
 *   unit SCOPE NAME COMMAND      a command of that unit file, or of a script that it runs
 *   said NAME LINE               a first or last line of a system unit that mentions an engine
 *   instance SCOPE NAME          a loaded instance of a template
 *   container ID NAME IMAGE COMMAND */
#ifndef CW_KINDS_CANDIDATES_H
#define CW_KINDS_CANDIDATES_H
#include "core/engines/load/profiles.h"
#include "core/event/spec.h"

/* Adds them to found->services, and changes text. User units count only for login_uid. */
void candidates_find(char *text, const struct profiles *profiles, int64_t login_uid,
                     struct host_spec *found);
#endif
