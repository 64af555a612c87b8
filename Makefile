# `make` builds the module and the helper. README.md has the other targets.

BUILD     ?= build
NGINX_SRC ?= /usr/share/nginx/src

.PHONY: all clean
all: module libexec

include auto/libexec.mk

clean:
	rm -rf $(BUILD)
