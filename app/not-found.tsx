import { Missing } from '@/components/missing';

export default function NotFound() {
  return (
    <main className="mx-auto max-w-xl px-4 pt-[20dvh]">
      <Missing />
    </main>
  );
}
