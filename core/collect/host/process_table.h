/* The lines of a survey (processes.sh) -> samples. Each takes what follows its first word,
 * and changes it. */
#ifndef CW_COLLECT_HOST_PROCESS_TABLE_H
#define CW_COLLECT_HOST_PROCESS_TABLE_H
#include "core/event/samples.h"

/* "sample SERVICE PID STATE CPU_MS FAULTS RESIDENT_KIB READ WRITTEN NAME" */
bool process_table_sample(char *text, int64_t *service, struct process_sample *sample);

/* "socket SERVICE STATE LOCAL PEER INODE", in the notation of /proc/net/tcp. The owner is the
 * service in whose own network it is, else OWNER_UNKNOWN. */
bool process_table_socket(char *text, int64_t *inode, struct socket_sample *socket);
#endif
