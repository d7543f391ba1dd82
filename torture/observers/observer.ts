import type { Checker } from '@/torture/checker';

/** Reads one target as its users would, and shows a checker what it finds. */
export interface Observer {
  /** Reads what is new. Any error but a `Violation` means that the target cannot be read just now. */
  read(checker: Checker): Promise<void>;
  /** Once nothing writes any more: reads the target again from its start, if it keeps that, or looks for strays. */
  audit(last: number, checker: Checker): Promise<void>;
  close(): void;
}
