// Runs once for a runtime, outside any jail and without preloads, and fills the code cache.
'use strict';

const { setFlagsFromString } = require('node:v8');

const { load, save } = require('./code-cache');

// Of the parser, only what a usual program needs: a larger cache takes longer to load.
load('./parser');

setFlagsFromString('--no-lazy');
load('./runner');
load('./program-mode');
load('./session');
setFlagsFromString('--lazy');

load('./modules').becomeMain();
load('./warm-up').warmUp();
save();
