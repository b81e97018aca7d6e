// Checks a ledger and its add-checkpoint requests with Go's sumdb/note and sumdb/tlog.
//
// Usage: check_tlog LOG_KEY WITNESS_KEY LEDGER [REQUEST...]
// Prints the numbers of verified checkpoints and of verified proofs, or exits with status 1.
package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func requireValue[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// cosignatureVerifier implements C2SP tlog-cosignature, which sumdb/note does not include.
type cosignatureVerifier struct {
	name     string
	typedKey []byte
}

func (v cosignatureVerifier) Name() string { return v.name }

func (v cosignatureVerifier) KeyHash() uint32 {
	hash := sha256.Sum256(append([]byte(v.name+"\n"), v.typedKey...))
	return binary.BigEndian.Uint32(hash[:])
}

func (v cosignatureVerifier) Verify(text, signature []byte) bool {
	message := fmt.Sprintf("cosignature/v1\ntime %d\n%s", binary.BigEndian.Uint64(signature), text)
	return ed25519.Verify(v.typedKey[1:], []byte(message), signature[8:])
}

type hashStore []tlog.Hash

func (store hashStore) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	for _, index := range indexes {
		hashes = append(hashes, store[index])
	}
	return hashes, nil
}

func (store hashStore) computeRoot(size int64) tlog.Hash {
	if size == 0 {
		// In x/mod 0.7, TreeHash returns zeros for the empty tree, unlike RFC 6962.
		return sha256.Sum256(nil)
	}
	return requireValue(tlog.TreeHash(size, store))
}

// verifyCheckpoint requires a signature from each of verifiers, and returns the tree that they sign.
func verifyCheckpoint(message string, store hashStore, verifiers ...note.Verifier) tlog.Tree {
	opened := requireValue(note.Open([]byte(message), note.VerifierList(verifiers...)))
	if len(opened.Sigs) != len(verifiers) {
		log.Fatalf("missing signature in %q", message)
	}
	lines := strings.Split(opened.Text, "\n")
	tree := tlog.Tree{
		N:    requireValue(strconv.ParseInt(lines[1], 10, 64)),
		Hash: requireValue(tlog.ParseHash(lines[2])),
	}
	if tree.Hash != store.computeRoot(tree.N) {
		log.Fatalf("wrong root for size %d", tree.N)
	}
	return tree
}

// readLedger returns the tree of the ledger's heads, and its checkpoints as signed notes.
func readLedger(path string) (store hashStore, notes []string) {
	lines := bytes.SplitAfter(requireValue(os.ReadFile(path)), []byte("\n"))
	origin := strings.Fields(string(lines[0]))[1]
	size := int64(0)
	for _, line := range lines[1 : len(lines)-1] {
		switch fields := strings.Fields(string(line)); fields[0] {
		case "head":
			store = append(store, requireValue(tlog.StoredHashes(size, line, store))...)
			size++
		case "checkpoint":
			notes = append(notes, fmt.Sprintf("%s\n%s\n%s\n\n", origin, fields[1], fields[2]))
		default:
			notes[len(notes)-1] += string(line)
		}
	}
	return store, notes
}

// verifyRequest returns whether the request has a consistency proof.
func verifyRequest(path string, store hashStore, logVerifier note.Verifier) bool {
	head, message, _ := strings.Cut(string(requireValue(os.ReadFile(path))), "\n\n")
	tree := verifyCheckpoint(message, store, logVerifier)
	lines := strings.Split(head, "\n")
	oldSize := requireValue(strconv.ParseInt(strings.TrimPrefix(lines[0], "old "), 10, 64))
	var proof tlog.TreeProof
	for _, line := range lines[1:] {
		proof = append(proof, requireValue(tlog.ParseHash(line)))
	}
	if oldSize == 0 && len(proof) == 0 {
		return false
	}
	err := tlog.CheckTree(proof, tree.N, tree.Hash, oldSize, store.computeRoot(oldSize))
	return requireValue(len(proof) > 0, err)
}

func main() {
	logVerifier := requireValue(note.NewVerifier(os.Args[1]))
	keyParts := strings.SplitN(os.Args[2], "+", 3)
	witnessVerifier := cosignatureVerifier{keyParts[0], requireValue(base64.StdEncoding.DecodeString(keyParts[2]))}
	store, notes := readLedger(os.Args[3])
	for _, message := range notes {
		verifyCheckpoint(message, store, logVerifier, witnessVerifier)
	}
	proofCount := 0
	for _, path := range os.Args[4:] {
		if verifyRequest(path, store, logVerifier) {
			proofCount++
		}
	}
	fmt.Println(len(notes), proofCount)
}
