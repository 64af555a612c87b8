# `make` builds the module and the helper. docs/development.md describes the other targets.

BUILD     ?= build
NGINX_SRC ?= /usr/share/nginx/src

.PHONY: all clean
all: module libexec

include auto/libexec.mk
-include auto/module.mk auto/unit.mk
include auto/test.mk

clean:
	rm -rf $(BUILD)
