// Builds a small wheel.

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const ZIP = `import json, sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as wheel:
    for name, text in json.load(sys.stdin).items():
        wheel.writestr(name, text)`;

// Returns its entry for Pyodide's lock file.
export function buildWheel(folder, name, source) {
    const file = `${name}-1.0-py3-none-any.whl`;
    const info = `${name}-1.0.dist-info`;
    const input = JSON.stringify({
        [`${name}.py`]: source,
        [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`,
        [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
        [`${info}/RECORD`]: '',
    });
    execFileSync('/usr/bin/python3', ['-c', ZIP, join(folder, file)], { input });
    return {
        name, version: '1.0', file_name: file, imports: [name], depends: [],
        install_dir: 'site', package_type: 'package',
        sha256: createHash('sha256').update(readFileSync(join(folder, file))).digest('hex'),
    };
}
