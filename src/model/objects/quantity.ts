import type { Maybe } from '../data/json.ts';

const decimalSuffixes = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const binarySuffixes = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const UNIT = 10n ** 9n;

interface Quantity {
  nanos: bigint;
  style: 'binary' | 'decimal' | 'exponent';
}

export function parseQuantity(value: Maybe): Quantity | undefined {
  const match = /^([-+]?)(\d{0,40})(?:\.(\d{0,40}))?(?:[eE]([-+]?\d{1,2})|([KMGTPE]i)|([numkMGTPE]?))$/.exec(
    String(value).trim(),
  );
  if (!match || typeof value === 'object') return undefined;
  const [, sign, whole, fraction = '', exponent, binary, decimal = ''] = match;
  // The server reads a suffix alone as zero.
  if (!match[0]) return undefined;
  const power = Number(exponent ?? 0) + decimalSuffixes.indexOf(decimal) * 3 - fraction.length;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binarySuffixes.indexOf(binary ?? ''));
  const scale = 10n ** BigInt(Math.abs(power));
  const nanos = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  const baseTen = exponent ? 'exponent' : 'decimal';
  return { nanos: sign === '-' ? -nanos : nanos, style: binary ? 'binary' : baseTen };
}

/** The spelling that the API server stores: `1000m` as `1`, `3072Mi` as `3Gi`, `0.5` as `500m`. */
export function canonicalQuantity(value: Maybe): string | undefined {
  const quantity = parseQuantity(value);
  if (!quantity) return undefined;
  const { nanos, style } = quantity;
  if (nanos === 0n) return '0';
  const binary = style === 'binary' && nanos % UNIT === 0n && nanos >= 1024n * UNIT;
  const [base, suffixes] = binary ? [1024n, binarySuffixes] : [1000n, decimalSuffixes];
  let amount = binary ? nanos / UNIT : nanos;
  let step = 0;
  while (amount % base === 0n && step < suffixes.length - 1) {
    amount = amount / base;
    step = step + 1;
  }
  return `${amount}${style === 'exponent' && step !== 3 ? `e${step * 3 - 9}` : suffixes[step]}`;
}
