# Runs the tests.

T          ?= $(wildcard t/*.t)
JOBS       ?= $(shell nproc)
TEST_NGINX ?= $(BUILD)/test-nginx

.PHONY: suites
suites: all | $(TEST_NGINX)
	BUILD=$(BUILD) prove -j$(JOBS) -It/lib -I$(TEST_NGINX) $(PROVE_FLAGS) $(T)

$(TEST_NGINX):
	auto/test-nginx $@ || { rm -rf $@; exit 1; }
