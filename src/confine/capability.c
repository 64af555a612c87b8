#include "confine/capability.h"

#include "base/span.h"

#include <sys/capability.h>
#include <sys/prctl.h>

bool
capability_keep_for_building(void)
{
    static const cap_value_t kept[] = {CAP_SYS_ADMIN, CAP_SETPCAP};
    cap_t sets = cap_from_text("cap_sys_admin,cap_setpcap=eip cap_sys_ptrace=ep");
    bool done = sets && cap_set_proc(sets) == 0;

    cap_free(sets);
    for (size_t i = 0; done && i < COUNT_OF(kept); i++)
        done = cap_set_ambient(kept[i], CAP_SET) == 0;
    return done;
}

bool
capability_drop_all(void)
{
    /* The bounding set goes first, since that takes CAP_SETPCAP. */
    for (cap_value_t value = 0; value < cap_max_bits(); value++) {
        if (cap_get_bound(value) != 0 && cap_drop_bound(value) < 0)
            return false;
    }

    /* The kernel keeps the ambient set within the permitted one. */
    cap_t none = cap_init();
    bool done = none && cap_set_proc(none) == 0;

    cap_free(none);
    return done && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}
