// biome-ignore lint/style/noRestrictedImports: isIP only reads text.
import { isIP } from 'node:net';

/** A form that text must have. `wanted` completes "must be". */
export interface Format {
  wanted: string;
  test(text: string): boolean;
}

export const matching = (pattern: RegExp, wanted: string): Format => ({ wanted, test: (text) => pattern.test(text) });

const isLabel = (text: string) => /^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(text);

export const dnsLabel: Format = {
  wanted: 'at most 63 lower-case letters, digits and dashes',
  test: (text) => text.length <= 63 && isLabel(text),
};

export const dnsName: Format = {
  wanted: 'at most 253 lower-case letters, digits, dots and dashes',
  test: (text) => text.length <= 253 && text.split('.').every(isLabel),
};

export const labelValue = matching(
  /^([A-Za-z\d]([\w.-]{0,61}[A-Za-z\d])?)?$/,
  'at most 63 letters, digits, dots, dashes and underscores, with a letter or digit at each end',
);

export const qualifiedName: Format = {
  wanted: 'a name of at most 63 letters, digits, dots, dashes and underscores, after an optional domain and a slash',
  test(text) {
    const [name = '', prefix, ...more] = text.split('/').reverse();
    return name !== '' && labelValue.test(name) && (prefix === undefined || dnsName.test(prefix)) && !more.length;
  },
};

export const portName: Format = {
  wanted: 'at most 15 lower-case letters, digits and single dashes, with at least one letter',
  test: (text) => text.length <= 15 && isLabel(text) && /[a-z]/.test(text) && !text.includes('--'),
};

export const dataKey = matching(
  /^(?!\.$|\.\.)[\w.-]{1,253}$/,
  'at most 253 letters, digits, dots, dashes and underscores',
);

export const pathSegment = matching(/^(?!\.\.?$)[^/%]*$/, 'a name without a slash or a percent sign');

export const withoutParents: Format = {
  wanted: 'a path without `..`',
  test: (text) => !text.split('/').includes('..'),
};

export const relativePath: Format = {
  wanted: 'a relative path without `..`',
  test: (text) => !text.startsWith('/') && withoutParents.test(text),
};

/** The server still takes leading zeros. */
export const ipAddress: Format = {
  wanted: 'an IP address',
  test: (text) => isIP(text.replace(/(?<=^|\.)0+(?=\d)/g, '')) !== 0,
};

export const ipRange: Format = {
  wanted: 'an IP range such as 10.0.0.0/8',
  test(text) {
    const [, address = '', bits] = /^([^/]+)\/(\d+)$/.exec(text) ?? [];
    return ipAddress.test(address) && Number(bits) <= (address.includes(':') ? 128 : 32);
  },
};

export const hostName: Format = {
  wanted: 'a host name in lower case, which may start with `*.`',
  test: (text) => dnsName.test(text.replace(/^\*\./, '')),
};

export const among = (...allowed: string[]): Format => ({
  wanted: `one of ${allowed.join(', ')}`,
  test: (text) => allowed.includes(text),
});
