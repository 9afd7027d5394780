import { UserError } from '../model/errors.ts';

export function oneOf<T extends string>(name: string, value: string, allowed: readonly T[]): T {
  if ((allowed as readonly string[]).includes(value)) return value as T;
  throw new UserError(`${name} is "${value}", and must be one of ${allowed.join(', ')}.`);
}

export function wholeNumber(name: string, value: string | undefined, least = 0): number | undefined {
  if (!value) return undefined;
  if (!/^\d{1,6}$/.test(value) || Number(value) < least)
    throw new UserError(`${name} is "${value}", and must be a whole number from ${least}.`);
  return Number(value);
}

export const splitList = (text: string, separator = /[,\n]/): string[] =>
  text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
