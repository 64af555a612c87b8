// A request as a command for a POSIX shell.

// Linux refuses an argument of 128 KiB, and a character takes up to three bytes.
const LONGEST_ARGUMENT = 40_000;

/**
 * @param {string} url
 * @param {{files?: File[]}} request
 */
export async function curlCommand(url, request) {
    const files = request.files && await Promise.all(request.files.map(encodeFile));
    const body = quote(JSON.stringify({ ...request, files }));

    // printf is built into the shell, so that limit does not apply to it.
    return body.length > LONGEST_ARGUMENT
        ? `printf %s ${body} | curl ${quote(url)} --data-binary @-`
        : `curl ${quote(url)} -d ${body}`;
}

/** @param {string} text */
function quote(text) {
    return `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * @param {File} file
 * @returns {Promise<{name: string, dataUrl: unknown}>}
 */
function encodeFile(file) {
    return new Promise((resolve, reject) => {
        const reader = new FileReader();

        reader.onload = () => resolve({ name: file.name, dataUrl: reader.result });
        reader.onerror = () => reject(new Error(`The file "${file.name}" cannot be read.`));
        reader.readAsDataURL(file);
    });
}
