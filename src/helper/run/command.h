/* The steps that a defined language's commands make. */

#ifndef MINIAPP_HELPER_RUN_COMMAND_H
#define MINIAPP_HELPER_RUN_COMMAND_H

#include "helper/core/policy.h"
#include "protocol/step.h"

/* `memory` is the step's limit. These give new values, which step_free() releases. */
struct step command_in_shell(const struct definition *definition, const char *command,
                             uint64_t memory);
struct step command_to_run(const struct definition *definition, json_t *args, json_t *env,
                           uint64_t memory);

void step_free(struct step *step);

#define AUTO_STEP __attribute__((cleanup(step_free)))

#endif
