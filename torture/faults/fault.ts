import type { Flow } from '@/torture/flows';
import type { Host } from '@/torture/host';
import type { Random } from '@/torture/random';
import type { Rig, Victim } from '@/torture/rig';

export interface Scene {
  rig: Rig;
  host: Host;
  /** Resolves with true once these flows have delivered a UOW that is committed after the call. */
  flowing: (flows: Flow[], timeoutMs: number) => Promise<boolean>;
}

export interface Hit {
  /** The failpoint at which it struck. */
  step?: string;
  detail?: string;
}

export interface Fault {
  victim: Victim;
  /** What it must have to itself besides its victim. */
  needs?: string[];
  /** Strikes, and mends whatever Tailrace cannot. Resolves with false if it turned out to hit nothing. */
  strike(): Promise<Hit | boolean>;
}

export interface FaultKind {
  /** How often it is drawn, relative to the others. Those that cost much CPU or time are rare. */
  weight: number;
  /** Undefined if the run has nothing that it could strike. */
  draw(scene: Scene, random: Random): Fault | undefined;
}

export const LISTENER = 'listener';
/** A Listener that cannot reach its metadata does not start. */
export const NEW_LISTENER = [LISTENER, 'metadata'];

/** A kind of fault that strikes one of several victims. */
export function striking<Kind extends Victim>(
  weight: number,
  victims: (rig: Rig) => Kind[],
  strike: (victim: Kind, scene: Scene, random: Random) => Promise<Hit | boolean>,
  needs?: string[],
): FaultKind {
  return {
    weight,
    draw(scene, random) {
      const victim = random.pick<Kind | undefined>(victims(scene.rig));
      return victim && { victim, needs, strike: () => strike(victim, scene, random) };
    },
  };
}
