#!/usr/bin/perl

# The environment of a jail.

use v5.30;
use warnings;

use Test::Miniapp;

local $ENV{SERVER_SECRET} = 'swordfish';

run_blocks(
    main_config => 'env SERVER_SECRET;',
    http_config => 'miniapp_env REGION eu; miniapp_env TIER free;',
    location    => 'miniapp_env TIER paid; miniapp_env CALLER "user $http_x_user";',
);
done_testing;

__DATA__

=== variables merge by name, and take nginx's
--- code
import os
[os.environ[name] for name in ('REGION', 'TIER', 'CALLER')]
--- result: ["eu", "paid", "user ada"]

=== each request has its own values
--- user: b=o "b"
--- code
import os
os.environ['CALLER']
--- result: "user b=o \"b\""

=== the C library sees them too
--- code
import ctypes
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
getenv(b'CALLER').decode()
--- result: "user ada"

=== the basics are set
--- code
import os
env = os.environ
[env['USER'], 'UTF-8' in env['LANG'], '/usr/bin' in env['PATH'].split(':'), 'TZ' in env,
 os.access(env['HOME'], os.W_OK), os.access(env['TMPDIR'], os.W_OK)]
--- result: ["miniapp", true, true, true, true, true]

=== nothing of nginx's environment is there
--- code
import os
['SERVER_SECRET' in os.environ, b'swordfish' in open('/proc/self/environ', 'rb').read()]
--- result: [false, false]

=== a run may change its environment
--- code
import os
os.environ['REGION'] = os.environ['LEFT_OVER'] = 'mars'
os.environ['REGION']
--- result: "mars"

=== and the next does not see it
--- code
import os
[os.environ['REGION'], os.environ.get('LEFT_OVER')]
--- result: ["eu", null]

=== a basic variable can be replaced
--- location: miniapp_env TZ Asia/Tokyo;
--- code
import time
time.localtime(0).tm_hour
--- result: 9
