# Builds the Debian package, and tests it. dpkg-buildpackage writes to the source tree and beside
# it, so it works on a copy.

RELEASE     = $(shell sed -n 's/.*define MINIAPP_VERSION *"\(.*\)"/\1/p' src/protocol/version.h)
DEB_WORK    = $(BUILD)/deb
DEB_SOURCES = LICENSE Makefile README.md auto conf config config.make debian docs src
DEB         = $(BUILD)/libnginx-mod-http-miniapp_$(RELEASE)_$(shell dpkg --print-architecture).deb

.PHONY: deb test-package
deb:
	@auto/install-packages build deb
	@[ "$$(dpkg-parsechangelog -S Version)" = '$(RELEASE)' ] \
		|| { echo 'debian/changelog must begin with release $(RELEASE)' >&2; exit 1; }
	rm -rf $(DEB_WORK) && mkdir -p $(DEB_WORK)/source
	cp -R $(DEB_SOURCES) $(DEB_WORK)/source
	cd $(DEB_WORK)/source && env -u MAKEFLAGS -u BUILD -u DESTDIR -u MODULEDIR \
		dpkg-buildpackage --build=binary --no-sign --jobs=$(JOBS)
	cp $(DEB_WORK)/$(notdir $(DEB)) $(DEB)
	@echo 'The package is $(DEB)'

test-package: deb | $(TEST_NGINX)
	@auto/install-packages runtime test
	@TEST_PACKAGE=$(abspath $(DEB)) BUILD=$(BUILD) $(PROVE) t/package/*.t
