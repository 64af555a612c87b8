# Builds each t/unit/NAME.c into $(BUILD)/unit/NAME.t, a program that prints TAP.

UNIT_TESTS = $(patsubst t/unit/%.c,$(BUILD)/unit/%.t,$(wildcard t/unit/*.c))

.PHONY: unit
unit: $(UNIT_TESTS)

$(BUILD)/unit/tools.t: $(call objects,src/jailer/tools/*.c)
$(BUILD)/unit/network.t: $(call objects,$(patsubst %,src/proxy/http/%.c,body guard head request response))
$(BUILD)/unit/dependencies.t: $(call objects,$(patsubst %,src/store/sandboxes/%.c,dependencies requirement* text))
$(BUILD)/unit/db.t: $(call objects,$(patsubst %,src/store/db/%.c,db engine* fault postgres sqlite_file) src/confine/roots.c)
$(BUILD)/unit/db.t: UNIT_LIBS = -lpq -lsqlite3
$(BUILD)/unit/registry.t: $(call objects,$(patsubst %,src/proxy/*/%.c,body head request rewrite translation))
$(BUILD)/unit/sql-values.t: $(call objects,src/store/sql/values.c)
$(BUILD)/unit/no-memory.t: UNIT_LDFLAGS = -Wl,--wrap=malloc,--wrap=realloc

# These run the helper's loop on the clock of t/unit/clock.h.
CLOCKED_TESTS = $(patsubst %,$(BUILD)/unit/%.t,admission loop pool session)

$(CLOCKED_TESTS): UNIT_LDFLAGS = -Wl,--wrap=clock_gettime,--wrap=epoll_wait
$(CLOCKED_TESTS): $(call objects,src/helper/core/loop.c)
$(filter-out %/loop.t,$(CLOCKED_TESTS)): $(call objects,$(patsubst %,src/helper/core/%.c,log memory settings) src/confine/cgroup_tree.c)
$(BUILD)/unit/admission.t: $(call objects,src/helper/schedule/admission.c)
$(BUILD)/unit/pool.t: $(call objects,src/helper/jail/pool.c src/helper/core/policy.c)
$(BUILD)/unit/session.t: $(call objects,src/helper/schedule/session.c)

$(UNIT_TESTS): $(BUILD)/unit/%.t: $(BUILD)/obj/t/unit/%.o $(COMMON)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $(UNIT_LDFLAGS) -pie -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(UNIT_LIBS) -ljansson -lpcre2-8 -lm
