const MiB = 1024 * 1024;

/** Each is far above real use. docs/security.md lists them. */
export const limits = {
  manifestBytes: 32 * MiB,
  chartBytes: 100 * MiB,
  chartFiles: 20_000,
  valuesBytes: 16 * MiB,
  /** A stored release after decompression, or one reply of the API server. */
  replyBytes: 128 * MiB,
  /** How much of a repository is searched for public text. The rest counts as private. */
  trackedTextBytes: 32 * MiB,
  nesting: 200,
  /** Values in one YAML document once its aliases are expanded. */
  nodes: 2_000_000,
  /** Default for the `timeout` input: how long one run of helm, helmfile or git may take. */
  timeoutSeconds: 120,
} as const;

export const inMiB = (bytes: number): string => `${Math.round(bytes / MiB)} MiB`;
