/* The hosts behind a console. */
#ifndef CW_TESTS_SUPPORT_CONSOLE_SOURCE_H
#define CW_TESTS_SUPPORT_CONSOLE_SOURCE_H
#include "core/watch/source.h"

source_open_fn console_source_open; /* Takes the struct console. */
#endif
