# Builds each t/unit/NAME.c into $(BUILD)/unit/NAME.t, a program that prints TAP.

UNIT_TESTS = $(patsubst t/unit/%.c,$(BUILD)/unit/%.t,$(wildcard t/unit/*.c))

.PHONY: unit
unit: $(UNIT_TESTS)

$(BUILD)/unit/tools.t: $(call objects,src/tools/call.c src/tools/jail_*.c)
$(BUILD)/unit/network.t: $(call objects,$(patsubst %,src/proxy/%.c,body guard head request response))
$(BUILD)/unit/dependencies.t: $(call objects,$(patsubst %,src/sandbox/%.c,dependencies requirement* text))
$(BUILD)/unit/db.t: $(call objects,src/store/db*.c src/store/postgres.c src/store/sqlite_file.c src/jail/roots.c)
$(BUILD)/unit/db.t: UNIT_LIBS = -lpq -lsqlite3
$(BUILD)/unit/registry.t: $(call objects,$(patsubst %,src/proxy/%.c,body head request rewrite translation))
$(BUILD)/unit/sql-values.t: $(call objects,src/tools/store_sql_values.c)
$(BUILD)/unit/no-memory.t: UNIT_LDFLAGS = -Wl,--wrap=malloc,--wrap=realloc

$(UNIT_TESTS): $(BUILD)/unit/%.t: $(BUILD)/obj/t/unit/%.o $(COMMON)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $(UNIT_LDFLAGS) -pie -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(UNIT_LIBS) -ljansson -lpcre2-8 -lm
