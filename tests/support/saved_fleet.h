/* The model that the source of saved logs builds, with no loop. */
#ifndef CW_TESTS_SUPPORT_SAVED_FLEET_H
#define CW_TESTS_SUPPORT_SAVED_FLEET_H
#include "core/model/fleet.h"

/* engine may be NULL. What cannot be read leaves the fleet as far as it got. The caller frees it.
 */
struct fleet *saved_fleet_read(const struct profiles *profiles, const char *path,
                               const char *engine);
#endif
