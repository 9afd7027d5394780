export const trimSlashes = (address = ''): string => address.replace(/\/+$/, '');
