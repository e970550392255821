/* A log as people save it, as a source of events. It is read in one pass and in bounded memory. */
#ifndef CW_SOURCES_SAVED_SAVED_LOG_H
#define CW_SOURCES_SAVED_SAVED_LOG_H
#include "core/watch/source.h"

/* Takes a struct service_spec, whose name is the file's path, or "-". All is sent before it
 * returns, with line numbers from 1 as positions. The host has the same name, or that of the
 * container which was read if the file mixes several. */
source_open_fn saved_open;
#endif
